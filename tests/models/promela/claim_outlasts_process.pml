// expect: explore => violated property=exclusive_use
chan c = [2] of { byte };
proctype sender() { xs c; c!1 }
init { run sender(); _nr_pr == 1; c!2 }
