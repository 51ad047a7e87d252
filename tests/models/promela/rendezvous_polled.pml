// expect: explore => violated properties.range=violated
chan line = [0] of { byte };
active proctype p() { line!1 }
active proctype q() { if :: line?[1] -> skip :: line?1 fi }
