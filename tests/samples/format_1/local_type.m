const N:2; type P: scalarset(N);
procedure f(); type D: scalarset(2); var z: D; begin undefine z; end;
type D: scalarset(2);
var st: array[P] of boolean;
startstate for p:P do st[p]:=false end; end;
ruleset p:P; d:D do rule "go" st[p]:=true end end;
invariant "ok" forall p:P do !st[p] end;
