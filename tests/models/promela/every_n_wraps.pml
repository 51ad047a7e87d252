// expect: prove --property assert_1 --timeout 0.5 => unknown|violated
// The count wraps with 255 processes.
#define N 3
byte c = 1;
active [N] proctype w() { atomic { c++; assert(c != 0) } }
