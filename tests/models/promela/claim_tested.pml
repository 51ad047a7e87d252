// expect: explore => violated properties.exclusive_use=violated
chan mail = [2] of { byte };
active proctype owner() { xr mail; end: do :: mail?_ od }
active proctype sender() { empty(mail) -> mail!1 }
