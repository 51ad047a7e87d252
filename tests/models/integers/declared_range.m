-- expect: prove => proved fixed=["Level"]
-- expect: prove -D TOP=1500 => violated properties.range=violated
-- The proof uses the end of the range, and so is not one for every size of it.
const N: 2; TOP: 2000;
type P: scalarset(N); Level: 0..TOP;
var x: Level; last: array [P] of boolean; y: -5000..5000;
startstate x := 0; y := 0; clear last; end;
ruleset p: P do rule y = 0 ==> y := y + 1; x := 1800; last[p] := true; end; end;
invariant forall p: P do forall q: P do last[p] & last[q] -> p = q end end;
