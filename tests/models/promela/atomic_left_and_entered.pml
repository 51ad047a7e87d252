// expect: explore => violated properties.assert_1=violated
// The `goto` is outside both sequences, so `q` may move between them.
byte x;
active proctype p() { atomic { x = 1 }; goto again; atomic { x = 2; again: x = 0 } }
active proctype q() { assert(x == 0) }
