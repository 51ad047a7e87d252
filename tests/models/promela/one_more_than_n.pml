// expect: prove => violated
#define N 3
bool a, b;
proctype w(bool last) { assert(!last) }
init { byte i; for (i : 0 .. N - 1) { run w(false) }; run w(true) }
