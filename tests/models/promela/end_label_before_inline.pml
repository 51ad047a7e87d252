// expect: explore => violated properties.deadlock=violated
// The label marks the way into the loop, and not its later rounds.
byte x;
inline serve() { do :: x == 0 -> x = 1 od }
active proctype p() { end: serve() }
