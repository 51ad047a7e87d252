// expect: explore => holds
byte total, done;
active [2] proctype add() { byte seen; atomic { seen = total; total = seen + 1 }; done++ }
init { done == 2 -> assert(total == 2) }
