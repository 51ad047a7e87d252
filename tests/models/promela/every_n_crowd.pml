// expect: explore => holds
// expect: prove => violated n=5
#define N 2
byte inside;
active [N] proctype user() { inside++; assert(inside < 5); inside-- }
