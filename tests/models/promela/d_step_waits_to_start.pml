// expect: explore => holds
byte x;
active proctype p() { d_step { if :: if :: x == 1 fi :: x == 2 fi; x = 3 } }
active proctype q() { x = 1 }
