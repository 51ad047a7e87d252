/* expect: explore --por on => violated properties.deadlock=violated */
/* expect: explore --por off => violated properties.deadlock=violated */
/* Local steps are not safe under a `provided` clause that another process can make false. */
bool open = true;
active proctype guarded() provided (open) { byte x; x = 1; x = 2 }
active proctype closer() { byte y; y = 1; skip; open = false }
