// expect: prove => proved every_n=true
// A byte that counts processes cannot wrap, as there are fewer than 256.
#define N 2
byte readers;
bool writing;
active [N] proctype reader() {
end: do
    :: atomic { !writing -> readers++ }; assert(!writing); readers--
    od
}
active proctype writer() {
end: do
    :: atomic { readers == 0 -> writing = true }; writing = false
    od
}
