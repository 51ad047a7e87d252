-- expect: prove => violated n=3
-- expect: prove --property range => proved
-- The count of a queue is copied into a counter of its own type.
const N: 2;
type Client: scalarset(N); Size: 0..N;
var line: array [0..N - 1] of Client; size, last: Size; queued: array [Client] of boolean;
startstate size := 0; last := 0; for c: Client do queued[c] := false; end; end;
ruleset c: Client do
  rule "join" !queued[c] ==> line[size] := c; size := size + 1; queued[c] := true; end;
end;
rule "note" true ==> last := size; end;
rule "serve" size > 0 ==>
  queued[line[0]] := false;
  for k := 1 to size - 1 do line[k - 1] := line[k]; end;
  size := size - 1; undefine line[size];
end;
invariant "few" last < 3;
