-- expect: prove => proved scope~It covers every size of D
const N: 2;
type P: scalarset(N); D: scalarset(2);
var copy: array [P] of D; memory: D;
ruleset d: D do startstate memory := d; for p: P do copy[p] := d end end end;
ruleset d: D do rule memory := d; for p: P do copy[p] := memory end end end;
invariant forall p: P do copy[p] = memory end;
