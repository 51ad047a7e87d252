// expect: bounds => bounded bounds.frames=4 bounds.acks=4
// Only the counter shows that the first loop ends.
chan frames = [6] of { byte }; chan acks = [6] of { bit };
active proctype sender() { byte i; for (i : 1 .. 4) { frames!0 }; do :: acks?_ -> frames!0 od }
active proctype receiver() { do :: frames?_ -> acks!1 od }
