-- expect: prove => proved
-- expect: prove --engine views => proved
-- Only the two processes that literals name may drive, and they take turns.
const N: 2;
type P: 1..N;
var on: array [P] of boolean; second: boolean;
startstate for p: P do on[p] := false end; second := false end;
ruleset p: P do
  rule "drive" (p = 1 & !second) | (p = 2 & second) ==> on[p] := true end;
  rule "yield" on[p] ==> on[p] := false; second := !second end;
end;
invariant forall p: P do forall q: P do on[p] & on[q] -> p = q end end;
