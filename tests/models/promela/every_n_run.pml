// expect: prove => proved every_n=true process=worker
// expect: prove -D LAST=N => violated every_n=false
#define N 3
#ifndef LAST
#define LAST N - 1
#endif
bool busy[N];
proctype worker(byte id) {
end: do
    :: assert(!busy[id]); busy[id] = true; busy[id] = false
    od
}
init {
    byte i;
    atomic { for (i : 0 .. LAST) { run worker(i) } }
}
