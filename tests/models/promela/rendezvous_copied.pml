// expect: explore => violated properties.channel_use=violated
chan line = [0] of { byte };
active proctype p() { line!1 }
active proctype q() { byte x; line?<x> }
