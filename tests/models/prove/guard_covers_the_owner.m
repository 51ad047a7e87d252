-- expect: prove => proved
-- expect: prove --engine views => proved
-- "Nobody is dirty" says something of the owner, whom the rule does not name.
const N: 2;
type P: scalarset(N);
var dirty: array [P] of boolean; owner: P; stale: boolean;
startstate for p: P do dirty[p] := false end; undefine owner; stale := false end;
ruleset p: P do
  rule "write" isundefined(owner) ==> dirty[p] := true; owner := p end;
  rule "flush" dirty[p] ==> dirty[p] := false; undefine owner end;
end;
rule "read" forall p: P do !dirty[p] end ==> stale := !isundefined(owner) end;
invariant !stale;
