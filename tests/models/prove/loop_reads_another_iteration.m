-- expect: prove => violated n=2
-- Read as a parallel update, this loop would never mark anyone.
const N: 2;
type P: scalarset(N);
var late: array [P] of boolean; begun: boolean;
startstate for p: P do late[p] := false end; begun := false end;
rule for p: P do late[p] := begun; begun := true end; begun := false end;
invariant forall p: P do !late[p] end;
