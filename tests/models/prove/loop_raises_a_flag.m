-- expect: prove => proved
-- A Boolean that iterations only raise is a quantifier, and so is a loop that returns.
const N: 2;
type P: scalarset(N);
var on: array [P] of boolean;
function idle(): boolean; begin for p: P do if on[p] then return false end end; return true end;
startstate for p: P do on[p] := false end end;
ruleset p: P do
  rule "enter" var busy: boolean; begin
    busy := false;
    for q: P do busy := busy | on[q] end;
    assert busy != idle();
    if !busy then on[p] := true end;
  end;
  rule "leave" on[p] := false end;
end;
invariant forall p: P do forall q: P do on[p] & on[q] -> p = q end end;
