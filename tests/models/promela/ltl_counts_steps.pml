// expect: explore --property second => holds
// expect: explore --property first => violated
// Not compared with Spin: Debian builds it without `X`.
byte n;
active proctype p() { n = 1; atomic { n = 7; n = 2 }; n = 3 }
ltl first { X (n == 2) }
ltl second { X X (n == 2) }
