// expect: explore => holds
byte seen;
proctype child(byte expected) { assert(_pid == expected); seen++ }
init { atomic { run child(1); run child(2) }; _nr_pr == 1 -> assert(seen == 2) }
