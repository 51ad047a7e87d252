// expect: explore => error reason~shift
init { int x = 1; x = x << 32 }
