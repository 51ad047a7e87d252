// expect: explore => error reason~only as its first statement
byte y;
active proctype p() { d_step { timeout; if :: timeout -> y = 1 :: else fi }; assert(y == 0) }
