// expect: explore => holds
// The receiver takes over the atomic sequence, and the sender loses it.
chan line = [0] of { byte, byte }; byte first;
active proctype sender() { atomic { line!7,9; assert(first == 9) } }
active proctype receiver() { byte got; atomic { line?7,got; first = got } }
