// expect: explore => violated properties.exclusive_use=violated
// The field of the receive that takes the offer tests the channel.
chan mail = [1] of { byte };
chan meet = [0] of { byte };
byte seen[2];
active proctype owner() { xr mail; end: mail?_ }
proctype guest() { meet?seen[len(mail)] }
init { atomic { run guest(); meet!1 } }
