// expect: explore => holds
bit busy;
proctype job() { assert(!busy); busy = 1; busy = 0 }
init { do :: _nr_pr == 1 -> run job() od }
