-- expect: prove --property ok => violated n=1 steps=1
-- The integer 2 can be stored where process 2 is missing.
const N:2; type P:1..N; var x:2..3; a:array[P] of boolean;
startstate x:=3; for p:P do a[p]:=false end end;
ruleset p:P do rule "r" true ==> clear x; a[p]:=true end end;
invariant "ok" x=2 -> exists p:P do p=2 end;
