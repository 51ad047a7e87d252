// expect: explore => violated properties.exclusive_use=violated
// The guest tries each receive while the offer stands.
chan mail = [1] of { byte };
chan meet = [0] of { byte };
active proctype owner() { xr mail; end: mail?_ }
proctype guest() { if :: meet?_ :: mail?_ fi }
init { atomic { run guest(); meet!1 } }
