// expect: explore => violated properties.assert_1=violated
byte total, done;
active [2] proctype add() { byte seen; seen = total; total = seen + 1; done++ }
init { done == 2 -> assert(total == 2) }
