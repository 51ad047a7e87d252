// expect: explore => holds
// expect: bounds => bounded bounds.mail=1
chan mail = [2] of { byte };
bool never_set;
active proctype owner() { xr mail; end: do :: nempty(mail) -> mail?_ od }
active proctype sender() { xs mail; nfull(mail) -> mail!1; assert(!(never_set && len(mail) > 0)) }
