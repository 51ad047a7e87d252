-- A lock that a directory hands out. The lemma and trace files here are for this model.
const N: 2;
type Core: scalarset(N); Phase: enum {Idle, Waiting, Granted, Inside};
var phase: array [Core] of Phase; holder, last: Core; taken: boolean;
startstate for c: Core do phase[c] := Idle; end; taken := false; end;
ruleset c: Core do
  rule "ask" phase[c] = Idle ==> phase[c] := Waiting; end;
  rule "grant" phase[c] = Waiting & !taken ==> phase[c] := Granted; taken := true; holder := c; last := c; end;
  rule "enter" phase[c] = Granted ==> phase[c] := Inside; assert holder = last; end;
  rule "leave" phase[c] = Inside ==> phase[c] := Idle; taken := false; undefine holder; end;
end;
invariant "alone" forall a: Core; b: Core do phase[a] = Inside & phase[b] = Inside -> a = b end;
