-- expect: explore --deadlock off --symmetry off => holds states=7
-- expect: explore --engine symbolic --deadlock off --symmetry off => holds states=7
-- A guard or a property may use state variables that are always set before they are read.
type Core: scalarset(3);
var busy, copy: array [Core] of boolean; work: record limit, total: 0..3; end;
procedure add_up();
begin
  work.total := 0;
  for c: Core do copy[c] := busy[c]; end;
  for c: Core do if copy[c] then alias t: work.total do t := t + 1; end; end; end;
end;
function spare(): -3..3; begin add_up(); return work.limit - work.total; end;
startstate clear busy; work.limit := 2; add_up(); end;
ruleset c: Core do rule !busy[c] & spare() > 0 ==> busy[c] := true; end; end;
invariant spare() >= 0;
