// expect: explore => violated properties.deadlock=violated
// The label does not mark the `do`.
byte x;
active proctype p() { do :: end: x == 1 -> x = 2 od }
