-- expect: prove --property inv => violated n=2
-- The quantifier meets an undefined value in only some states of an orbit.
const N: 2;
type P: scalarset(N);
var a: array[P] of boolean; s: 0..3;
startstate begin undefine a; s := 0; end;
ruleset i: P do rule "set" s < 3 & isundefined(a[i]) ==> begin a[i] := true; s := s+1; end; end;
rule "go" s = 1 & exists k: P do isundefined(a[k]) end & exists j: P do a[j] end ==> begin s := 3; end;
invariant "inv" s != 3;
