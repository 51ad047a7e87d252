// expect: explore => holds
chan mail = [2] of { byte }; byte got;
active proctype reader() { do :: mail?_ -> got++ :: timeout -> break od; assert(got == 2) }
init { mail!1; mail!2 }
