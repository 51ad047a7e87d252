-- expect: explore --deadlock off => violated
-- Queues made of arrays: requests shift down field by field, and replies go round a ring that is never cleared.
type Client: scalarset(2); Kind: enum {Read, Write}; Answer: enum {Done, Refused};
  Request: record kind: Kind; from: Client; end;
var requests: array [0..1] of Request; length: 0..2;
  replies: array [Client] of record ring: array [0..1] of Answer; head, tail: 0..1; end;
  waiting: array [Client] of boolean; answered: array [Client] of 0..3; locked: boolean;
startstate
  length := 0; locked := false; clear replies; clear waiting; clear answered;
end;
ruleset c: Client do
  ruleset k: Kind do rule "ask" !waiting[c] ==>
    requests[length].kind := k; requests[length].from := c; length := length + 1; waiting[c] := true;
  end; end;
  rule "hear" replies[c].head != replies[c].tail ==> alias q: replies[c] do
    if q.ring[q.head] = Refused & answered[c] < 3 then answered[c] := answered[c] + 1; end;
    q.head := (q.head + 1) % 2; waiting[c] := false;
  end; end;
end;
rule "serve" length > 0 ==> alias q: replies[requests[0].from] do
  q.ring[q.tail] := locked ? Refused : Done; q.tail := (q.tail + 1) % 2;
  if requests[0].kind = Write then locked := !locked; end;
  if length = 2 then requests[0].kind := requests[1].kind; requests[0].from := requests[1].from; end;
  length := length - 1;
end; end;
invariant "patient" forall c: Client do answered[c] < 3 end;
