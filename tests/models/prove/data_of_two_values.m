-- expect: prove => proved scope~D keeps its size of 2
-- Safe only because there are two values, which the verdict must say.
const N: 2;
type P: scalarset(N); D: scalarset(2);
var on: array [P] of boolean; a: D; b: D; c: D;
ruleset d: D do startstate a := d; b := d; c := d; for p: P do on[p] := false end end end;
ruleset d: D do rule a := d end; rule b := d end; rule c := d end end;
ruleset p: P do rule a != b & b != c & a != c ==> on[p] := true end end;
invariant forall p: P do !on[p] end;
