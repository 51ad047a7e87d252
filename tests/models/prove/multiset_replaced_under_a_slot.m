-- expect: prove --property same => violated n=2
-- expect: prove => violated n=1 property=range
-- A chosen slot names a position, not the process that was in it.
const N:2; type P:scalarset(N); var s,t:multiset[N] of P; x:P; a:array[P] of boolean;
startstate undefine s; undefine t; undefine x; for p:P do a[p]:=false end end;
ruleset p:P do rule "s" !a[p] ==> a[p]:=true; multisetadd(p,s) end;
rule "t" !a[p] ==> a[p]:=true; multisetadd(p,t) end end;
choose i:s do rule "c" true ==> var o:P; begin o:=s[i]; s:=t; x:=s[i]; assert isundefined(x) | x=o "same"; undefine s; end end;
