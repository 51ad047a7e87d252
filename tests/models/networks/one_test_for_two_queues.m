-- expect: prove --capacity unbounded => unknown reason~a test of room that serves both
-- Only `line` is a queue. To lift the test for `log` too would make a bug of the invariant.
const N: 2; DEPTH: 1;
type Client: scalarset(N); Queue: record slots: array [0..DEPTH - 1] of Client; size: 0..DEPTH; end;
var line, log: Queue; seen: array [Client] of boolean;
function full(var queue: Queue): boolean; begin return queue.size = DEPTH; end;
startstate line.size := 0; log.size := DEPTH; for c: Client do seen[c] := false; end; end;
ruleset c: Client do
  rule "join" !full(line) ==> line.slots[line.size] := c; line.size := line.size + 1; end;
end;
rule "serve" line.size > 0 ==>
  seen[line.slots[0]] := true;
  for k := 1 to line.size - 1 do line.slots[k - 1] := line.slots[k]; end;
  line.size := line.size - 1;
end;
invariant "log is full" full(log);
