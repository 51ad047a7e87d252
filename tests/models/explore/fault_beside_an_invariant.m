-- expect: explore --deadlock off => violated properties.inv=violated
-- One fault must not hide that symmetry lost a successor to another.
const N: 2;
type P: scalarset(N);
var a: array[P] of boolean; s: 0..2; u: boolean;
startstate begin undefine a; s := 0; end;
ruleset i: P do rule "set" s = 0 ==> begin a[i] := true; s := 1; end; end;
rule "go" s = 1 & exists k: P do isundefined(a[k]) end & exists j: P do a[j] end ==> begin s := 2; end;
invariant "inv" s != 2;
rule "bad" s = 0 ==> begin a := a; s := (u ? 0 : 0); end;
