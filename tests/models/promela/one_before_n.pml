// expect: prove => proved every_n=false
#define N 3
byte c;
proctype w() { c = 1; assert(c == 1) }
init { byte i; run w(); for (i : 1 .. N) { run w() } }
