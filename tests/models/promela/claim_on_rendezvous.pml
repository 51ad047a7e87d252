// expect: explore => violated properties.exclusive_use=violated
chan hand = [0] of { byte };
active proctype taker() { xr hand; hand?_ }
active proctype giver() { hand!1 }
