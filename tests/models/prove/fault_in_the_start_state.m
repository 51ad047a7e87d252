-- expect: prove => violated n=1 steps=0
-- A start state that faults leads to no state, which must not pass for a proof.
const N: 2;
type P: scalarset(N);
var on: array [P] of boolean; seen: boolean;
startstate for p: P do on[p] := !seen end end;
rule seen := true end;
