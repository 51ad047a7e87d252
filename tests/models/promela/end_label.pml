// expect: explore => holds
chan mail = [1] of { byte };
active proctype server() { end_idle: do :: mail?_ od }
init { mail!1 }
