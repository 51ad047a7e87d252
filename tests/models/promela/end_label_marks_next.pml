// expect: explore => holds
// Each process stops just after its labelled statement.
byte x, y;
active proctype p() { if :: end: x == 0 -> x == 5 fi }
active proctype q() { if :: end: d_step { y == 0 -> y = 1 }; y == 5 fi }
