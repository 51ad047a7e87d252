// expect: explore => violated property=assert_1
bit x;
active proctype p() { x = 1; assert(_last == 0) }
active proctype q() { x == 1 }
