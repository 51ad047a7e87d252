-- expect: prove => violated n=1 steps=1
-- One integer expression holds a process or a data value.
const N:3; K:2; type P:1..N; D:1..K; var d:D; a:array[P] of boolean; bad:boolean;
ruleset e:D do startstate d:=e; bad:=false; for p:P do a[p]:=false end end end;
ruleset p:P; q:P do rule "r" !a[p] & (a[p] ? p : d) = q ==> bad:=true end end;
ruleset p:P do rule "s" true ==> a[p]:=true end end;
invariant "ok" !bad;
