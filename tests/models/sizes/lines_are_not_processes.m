-- expect: prove => violated n=2 process=Core
-- expect: prove --pid Line --property alone => proved process=Line fixed=["Core"]
-- More arrays and rules use the line, but the invariant speaks of two cores.
const LINES: 2; CORES: 1;
type Line: scalarset(LINES); Core: scalarset(CORES);
var mine: array [Core] of array [Line] of boolean; aged, used: array [Line] of boolean;
startstate for l: Line do aged[l] := false; used[l] := false; for c: Core do mine[c][l] := false; end; end; end;
ruleset l: Line do
  rule "age" used[l] ==> aged[l] := true; end;
  ruleset c: Core do rule "take" true ==> mine[c][l] := true; used[l] := true; end; end;
end;
invariant "alone" forall l: Line do forall c: Core do forall d: Core do mine[c][l] & mine[d][l] -> c = d end end end;
