-- expect: prove => violated n=2 steps=1
-- In a range, a home node that never changes may be any of the numbers.
const N: 2;
type P: 1..N;
var Home: P; busy: boolean;
ruleset h: P do startstate Home := h; busy := false; end; end;
ruleset p: P do rule "work" p = Home ==> busy := true; end; end;
invariant "second_is_idle" busy -> Home != 2;
