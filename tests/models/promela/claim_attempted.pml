// expect: explore => violated properties.exclusive_use=violated
// The thief never gets a message.
chan mail = [2] of { byte };
active proctype owner() { xr mail; end: do :: mail?_ od }
active proctype thief() { end: mail?_ }
