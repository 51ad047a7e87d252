// expect: explore => holds
// expect: explore -D STEP=2 => violated
// expect: explore -D STPE=2 => error reason~the nearest is `STEP`
#ifndef STEP
#define STEP 1
#endif
#define TWICE(x) ((x) + \
                  (x))
#if defined(MISSING) || STEP > 5
#error not read
#elif TWICE(2) == 4
byte total
#else
it's never read
#endif
inline raise(what, by) {
  byte before = what
  what = before + by
}
init {
  raise(total, STEP)
  raise(total, TWICE(STEP))
  assert(total == 3)
}
