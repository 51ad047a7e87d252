-- expect: prove => proved every_n=false scope~only the one instance
-- expect: prove --min-n 2 => error
type Side: 0..1;
var turn: Side; inside: array [Side] of boolean;
startstate turn := 0; inside[0] := false; inside[1] := false; end;
ruleset s: Side do
  rule "enter" turn = s ==> inside[s] := true; end;
  rule "leave" inside[s] ==> inside[s] := false; turn := 1 - s; end;
end;
invariant "alone" forall s: Side do forall t: Side do inside[s] & inside[t] -> s = t end end;
