-- expect: prove => violated n=1 steps=1 properties.range=violated
-- The second process is missing from the smallest instance.
const N: 2;
type P: 1..N;
var on: array [P] of boolean;
startstate for p: P do on[p] := false end end;
rule on[2] := true end;
