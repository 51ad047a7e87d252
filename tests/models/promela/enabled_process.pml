// expect: explore => holds
bit x;
active proctype waiter() { end: x == 1; end_too: false }
active proctype p() { assert(!enabled(0)); atomic { x = 1; assert(enabled(0)) } }
