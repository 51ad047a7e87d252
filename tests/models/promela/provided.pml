// expect: explore => holds
bit urgent = 1; byte work;
active proctype low() provided (!urgent) { work++ }
active proctype high() { assert(work == 0); urgent = 0 }
