// expect: explore => violated property=exclusive_use
chan c = [1] of { byte }; chan d = [1] of { byte };
active proctype p() { xr c; c!1; c?<1>; d!1; d??1 }
