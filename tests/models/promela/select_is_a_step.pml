// expect: explore => holds
byte n = 9;
active proctype picker() { select(n : 1 .. 2) }
active proctype watcher() { byte first; n != 9; first = n; assert(first == n) }
