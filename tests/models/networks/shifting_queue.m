-- expect: prove => proved every_n=true
-- expect: prove -D SHORT=1 => violated n=2
-- The depth grows with N.
const N: 2; SHORT: 0; DEPTH: N - SHORT;
type Client: scalarset(N);
var line: array [0..DEPTH - 1] of Client; size: 0..DEPTH; queued, served: array [Client] of boolean; open: boolean;
startstate size := 0; open := true; for c: Client do queued[c] := false; served[c] := false; end; end;
ruleset c: Client do
  rule "join" !queued[c] & !served[c] ==> line[size] := c; size := size + 1; queued[c] := true; end;
  rule "go" served[c] ==> served[c] := false; open := true; end;
end;
rule "serve" open & size > 0 ==>
  served[line[0]] := true; queued[line[0]] := false; open := false;
  for k := 1 to size - 1 do line[k - 1] := line[k]; end;
  size := size - 1; undefine line[size];
end;
invariant "alone" forall c: Client do forall d: Client do served[c] & served[d] -> c = d end end;
