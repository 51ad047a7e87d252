// expect: explore => holds
// expect: explore --property exclusive => holds
// expect: explore --property served => violated
// expect: explore --property counted => holds
bit lock;
active [2] proctype user() {
  byte visits;
  do :: atomic { !lock -> lock = 1 };
inside: visits = 1; lock = 0
  od
}
ltl exclusive { [] !(user[0]@inside && user[1]@inside) }
ltl served { always eventually user[1]@inside }
ltl counted { [] (user[0]:visits <= 1) }
