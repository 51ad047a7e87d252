// expect: explore => holds
chan single = [1] of { bit };
chan pair = [1] of { bit, bit };
init {
    byte x, two = 2;
    single!two; single?x; assert(x == 2);
    pair!two, 0; pair?x, _; assert(x == 0)
}
