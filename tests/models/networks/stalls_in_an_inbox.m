-- expect: prove => proved every_n=true
-- expect: prove -D EAGER=true --property alone => violated n=2
-- expect: prove -D SPARE=0 => violated n=1 advice~--capacity unbounded
-- expect: prove -D SPARE=0 --capacity unbounded => proved unbounded=["wires"]
-- A request that the server cannot handle waits in an inbox, and blocks its channel.
const N: 2; SPARE: 1; EAGER: false;
type Client: scalarset(N); Server: enum { server }; Node: union { Server, Client }; Lane: 0..1;
  Note: record kind: enum { want, take, done }; from: Node; lane: Lane; end;
var wires: array [Node] of multiset [N + SPARE] of Note; aside: array [Node] of array [Lane] of Note;
  mode: array [Client] of enum { idle, waiting, working }; busy: boolean;
procedure post(note: Note; node: Node); begin
  assert multisetcount(i: wires[node], true) < N + SPARE "room"; multisetadd(note, wires[node]);
end;
function handle(note: Note; node: Node): boolean; var reply: Note; begin
  switch note.kind
  case want:
    if busy & !EAGER then return false; end;
    busy := true; reply.kind := take; reply.from := server; reply.lane := 1; post(reply, note.from);
  case take: mode[node] := working;
  case done: busy := false;
  end;
  return true;
end;
startstate undefine wires; undefine aside; busy := false; for c: Client do mode[c] := idle; end; end;
ruleset c: Client do
  rule "ask" mode[c] = idle ==> var note: Note; begin
    note.kind := want; note.from := c; note.lane := 0; post(note, server); mode[c] := waiting; end;
  rule "finish" mode[c] = working ==> var note: Note; begin
    note.kind := done; note.from := c; note.lane := 1; post(note, server); mode[c] := idle; end;
end;
ruleset node: Node do
  choose i: wires[node] do alias note: wires[node][i] do
    rule "receive" isundefined(aside[node][note.lane].kind) ==>
      if !handle(note, node) then aside[node][note.lane] := note; end;
      multisetremove(i, wires[node]);
    end;
  end; end;
  ruleset lane: Lane do
    rule "retry" !isundefined(aside[node][lane].kind) ==>
      if handle(aside[node][lane], node) then undefine aside[node][lane]; end;
    end;
  end;
end;
invariant "alone" forall c: Client do forall d: Client do mode[c] = working & mode[d] = working -> c = d end end;
