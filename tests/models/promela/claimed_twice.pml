// expect: explore => violated properties.exclusive_use=violated
chan mail = [1] of { byte };
active [2] proctype owner() { xr mail; end: false }
