// expect: explore => holds
#if 010 == 8
#define TEN 010
#endif
byte x;
active proctype p() {
  // This comment goes on to the next line. \
  x = 1;
  assert(x == 0 && TEN == 10)
}
