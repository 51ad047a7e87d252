// expect: explore => violated
// The assignment before an atomic sequence is no part of it, even if that begins with a local step.
byte shared;
active proctype worker() { byte own; shared = 1; atomic { own = 2; shared = own } }
init { assert(shared != 1) }
