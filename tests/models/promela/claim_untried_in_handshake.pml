// expect: explore => holds
// Nothing but a receive is tried while the offer stands.
chan mail = [1] of { byte };
chan meet = [0] of { byte };
active proctype owner() { xr mail; end: mail?_ }
proctype guest() { if :: meet?_ :: nempty(mail) :: d_step { mail?_; skip } fi }
init { atomic { run guest(); meet!1 } }
