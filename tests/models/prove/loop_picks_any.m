-- expect: prove => proved
-- expect: prove --engine views => proved
-- Whichever process the loop picks, it is one that asked.
const N: 2;
type P: scalarset(N);
var asks: array [P] of boolean; owner: P;
startstate for p: P do asks[p] := false end; undefine owner end;
ruleset p: P do rule "ask" asks[p] := true end end;
rule "pick" for p: P do if asks[p] then owner := p end end end;
invariant !isundefined(owner) -> asks[owner];
