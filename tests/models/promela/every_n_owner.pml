// expect: prove => proved every_n=true
// A pid is stored with an offset, and 0 is nobody.
#define N 2
byte owner;
bool wants[N];
active [N] proctype user() {
end: do
    :: wants[_pid] = true
       atomic { owner == 0 -> owner = _pid + 1 }
       assert(owner - 1 == _pid && wants[owner - 1])
       owner = 0; wants[_pid] = false
    od
}
