-- expect: prove --pid Core => proved fixed=["Addr"]
-- expect: prove --pid Core --pid Addr => proved fixed=[] process=Core
-- The invariant relates two addresses, so no single one stands for all. Lemmas can quantify over them.
const N: 2; A: 2;
type Core: scalarset(N); Addr: 1..A;
var locked: array [Core] of array [Addr] of boolean;
    busy: array [Core] of boolean;
startstate for c: Core do busy[c] := false; for a: Addr do locked[c][a] := false end end end;
ruleset c: Core; a: Addr do
  rule "lock" !busy[c] ==> busy[c] := true; locked[c][a] := true end;
  rule "unlock" locked[c][a] ==> busy[c] := false; locked[c][a] := false end;
end;
invariant "one each"
  forall c: Core do forall a: Addr do forall b: Addr do locked[c][a] & locked[c][b] -> a = b end end end;
