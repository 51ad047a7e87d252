-- expect: prove => proved every_n=true
-- The head of a queue whose depth grows with N is named by an alias, and passed to a procedure.
const N: 2;
type Client: scalarset(N); Note: record from: Client; end;
var line: array [0..N - 1] of Note; size: 0..N; queued: array [Client] of boolean;
procedure serve(note: Note); begin assert queued[note.from] "expected"; queued[note.from] := false; end;
startstate size := 0; for c: Client do queued[c] := false; end; end;
ruleset c: Client do
  rule "join" !queued[c] ==> line[size].from := c; size := size + 1; queued[c] := true; end;
end;
alias head: line[0] do
  rule "serve" size > 0 ==>
    serve(head);
    for k := 1 to size - 1 do line[k - 1] := line[k]; end;
    size := size - 1;
  end;
end;
