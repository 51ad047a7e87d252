-- expect: explore --deadlock off => violated
-- Whether the assumption runs depends on the order of the loop.
const N: 2; type P: scalarset(N); var a: array[P] of boolean; s: 0..2; u: boolean;
startstate begin for i: P do a[i] := false end; s := 0; end;
ruleset i: P do rule "set" s = 0 ==> begin a[i] := true; s := 1; end; end;
procedure f(); begin for j: P do if a[j] then return; end; assume false; end; end;
rule "go" s = 1 ==> begin f(); s := 2; end;
invariant "inv" s != 2;
