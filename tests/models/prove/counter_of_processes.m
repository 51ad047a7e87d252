-- expect: prove => proved
const N: 2;
type P: scalarset(N);
var on: array [P] of boolean; count: 0..N;
startstate for p: P do on[p] := false end; count := 0 end;
ruleset p: P do rule !on[p] ==> on[p] := true; count := count + 1 end end;
