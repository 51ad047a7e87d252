// expect: prove => proved every_n=true
// expect: prove -D FIRST=1 --min-n 2 => violated n=2
// Each process raises its flag, and then reads the others one by one.
#define N 3
#ifndef FIRST
#define FIRST 0
#endif
bool flag[N];
byte inside;
active [N] proctype user() {
    byte i;
again:
    flag[_pid] = true
    for (i : FIRST .. N - 1) {
        if
        :: i != _pid && flag[i] -> flag[_pid] = false; goto again
        :: else
        fi
    }
    inside++; assert(inside == 1); inside--
    flag[_pid] = false
    goto again
}
