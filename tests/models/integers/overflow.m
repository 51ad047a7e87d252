-- expect: prove => violated properties.range=violated
-- expect: prove -D LIMIT=1 => proved
-- A large range is still a range.
const N: 2; LIMIT: 5000;
type P: scalarset(N);
var x: 0..2000; last: array [P] of boolean;
startstate x := 0; clear last; end;
ruleset p: P do rule x <= LIMIT ==> x := x + 1; last[p] := true; end; end;
