// expect: explore => violated properties.deadlock=violated
chan mail = [1] of { byte };
active proctype server() { do :: mail?_ od }
init { mail!1 }
