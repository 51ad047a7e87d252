-- expect: explore => violated property=range
-- expect: prove --capacity unbounded --timeout 1 => unknown
-- The search for bugs drops a run that needs more room, however the network is named.
const N: 2;
type Client: scalarset(N); Note: record from: Client; end;
var wires: array [boolean] of multiset [1] of Note;
function lane(): boolean; begin return true; end;
startstate undefine wires; end;
ruleset c: Client do
  rule "shout" true ==> var note: Note; begin note.from := c; multisetadd(note, wires[lane()]); end;
end;
