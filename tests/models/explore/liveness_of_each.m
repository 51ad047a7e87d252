-- expect: explore --property served => holds states=2
-- expect: explore --property served --symmetry off => holds states=3
-- expect: explore --property served -D GREEDY=1 => violated steps=1
-- expect: explore --property served --engine symbolic => error reason~--engine explicit
-- No state has both processes inside. Under GREEDY some process can always enter, but not each.
const GREEDY: 0;
type P: scalarset(2);
var inside, shut_out: array [P] of boolean;
startstate begin for p: P do inside[p] := false; shut_out[p] := false; end; end;
ruleset p: P do
  rule "enter" !shut_out[p] & forall q: P do !inside[q] end ==> begin
    inside[p] := true;
    for q: P do shut_out[q] := GREEDY = 1 & q != p; end;
  end;
  rule "leave" inside[p] ==> begin inside[p] := false; end;
  liveness "served" inside[p];
end;
