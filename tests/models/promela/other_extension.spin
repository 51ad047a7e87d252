// expect: explore => violated
init { assert(false) }
