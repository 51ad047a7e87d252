-- expect: prove => violated n=2 steps=1
-- A home node of a subrange type is a number too.
const N:3; type P:1..N; var h:P; a:array[P] of boolean; bad:boolean;
ruleset q:P do startstate h:=q; bad:=false; for p:P do a[p]:=false end end end;
ruleset p:P do rule "r" h+1=3 ==> a[p]:=true; bad:=true end end;
invariant "ok" !bad;
