-- expect: prove => violated n=3 steps=3
-- A scalarset sized by a plain number is varied too.
type P: scalarset(2);
var on: array [P] of boolean; lit: 0..2;
startstate for p: P do on[p] := false end; lit := 0 end;
ruleset p: P do rule !on[p] ==> on[p] := true; lit := lit + 1 end end;
