// expect: explore => holds
typedef Lock { bit held = 1 };
Lock door = 0;
byte n;
#define ADD(v, ...) v = v + __VA_ARGS__
#define GROW ADD
inline cap() { if :: n > 2 -> goto done :: else --> GROW(n, 2) fi; done: }
proctype helper() { skip }
init {
  cap(); cap(); cap() /* this comment
  ends the line */ assert(n == 4 && door.held)
  (run helper())
}
