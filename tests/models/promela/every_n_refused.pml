// expect: prove => proved every_n=false
// A ring has no proof for every N, and so gets one for the N that it declares.
#define N 3
bool token[N];
active [N] proctype node() { token[(_pid + 1) % N] = true; assert(token[(_pid + 1) % N]) }
