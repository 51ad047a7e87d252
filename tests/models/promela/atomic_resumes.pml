// expect: explore => holds
// Once it can move again, the rest is atomic.
byte stage; bit go;
active proctype worker() { atomic { stage = 1; go; stage = 2; stage = 3 } }
init { go = 1; assert(stage != 2) }
