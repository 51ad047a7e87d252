// expect: explore => violated
byte count;
active proctype worker() { again: atomic { count++; if :: count < 3 -> goto again :: else fi } }
init { assert(count == 0 || count == 3) }
