/* expect: explore --engine symbolic --por on => violated steps=2 */
/* expect: explore --engine symbolic --por off => violated steps=2 */
/* The first process has a cycle of safe steps, which must not put the others off for ever. */
byte shared;
active proctype spin() { bit phase; do :: phase = 1 - phase od }
active proctype writer() { shared = 1 }
active proctype reader() { assert(shared == 0) }
