-- expect: prove --pid P => proved fixed~"D"
-- It fails with two values of the global D.
const N:2; A:1; K:1; type P: scalarset(N);
procedure f(); type D: scalarset(K); var z: D; begin undefine z; end;
type D: scalarset(A);
var st: array[P] of boolean; x: array[D] of boolean; k: 0..60;
startstate k:=0; for p:P do st[p]:=false end; for d:D do x[d]:=false end; end;
rule k<60 ==> k:=k+1 end;
ruleset a:D do rule k=60 ==> x[a]:=true end end;
ruleset p:P do rule st[p]:=true end end;
invariant "ok" forall a:D do forall b:D do x[a]=x[b] end end;
