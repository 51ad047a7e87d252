-- expect: prove --pid Client --pid Server => proved process=Client fixed=[]
-- expect: prove --pid Client --pid Server -D HASTY=1 => violated n=2 sizes.S=2
-- A client enters with the votes of all servers, which excludes another only as there is a server.
const C: 2; S: 1; HASTY: 0;
type Client: scalarset(C); Server: scalarset(S);
     Node: union {Client, Server};
var vote: array [Server] of Node;
    inside: array [Client] of boolean;
startstate
  for s: Server do vote[s] := s end;
  for c: Client do inside[c] := false end;
end;
ruleset c: Client do
  ruleset s: Server do
    rule "vote" ismember(vote[s], Server) ==> vote[s] := c end;
    rule "hurry" HASTY = 1 & vote[s] = c ==> inside[c] := true end;
  end;
  rule "enter" forall s: Server do vote[s] = c end ==> inside[c] := true end;
  rule "leave" inside[c] ==> inside[c] := false; for s: Server do if vote[s] = c then vote[s] := s end end end;
end;
invariant "alone" forall c: Client do forall d: Client do inside[c] & inside[d] -> c = d end end;
