-- expect: prove --timeout 5 => violated n=1 steps=1
-- A loop inside an assumption picks one process for each parameter.
const N:2; type P:scalarset(N); var a:array[P] of boolean;
function f(p:P):P; begin for q:P do if q=p then return q end end; return p end;
startstate for p:P do a[p]:=false end end;
ruleset p:P do rule "r" true ==> a[p]:=true end; assume "z" f(p)=p end;
invariant "ok" forall p:P do !a[p] end;
