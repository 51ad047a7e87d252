// expect: explore => violated property=assert_1
byte top = 2, n = 9;
active proctype picker() { select(n : 1 .. top) }
active proctype watcher() { byte first; n != 9; first = n; assert(first == n) }
