-- expect: prove => proved fixed=["Addr"] warnings~`room` fails with A = 3
-- expect: prove --pid Core --pid Addr => violated n=1 sizes.A=3 steps=3
-- A scalarset has the size that the model gives it, until --pid names it.
const N: 2; A: 2;
type Core: scalarset(N); Addr: scalarset(A);
var busy: array [Core] of array [Addr] of boolean;
    misses: array [Core] of 0..3;
startstate for c: Core do misses[c] := 0; for a: Addr do busy[c][a] := false end end end;
ruleset c: Core; a: Addr do
  rule "miss" !busy[c][a] & misses[c] < 3 ==> busy[c][a] := true; misses[c] := misses[c] + 1 end;
end;
invariant "room" forall c: Core do forall d: Core do misses[c] < 3 & misses[d] < 3 end end;
