// expect: prove => proved every_n=true process=user
// expect: prove -D SLOTS=2 => violated n=2
// expect: explore => holds
#define USERS 3
#ifndef SLOTS
#define SLOTS 1
#endif
byte free = SLOTS, inside;
active [USERS] proctype user() {
end: do
    :: atomic { free > 0 -> if :: free-- :: free = free - 1 fi }
       inside++; assert(inside == 1); inside--; free++
    od
}
