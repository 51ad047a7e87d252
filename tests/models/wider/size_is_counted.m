-- expect: prove --pid Reader --pid Writer --timeout 1 => unknown reason~a type that grows with the size of `Writer`
-- A second process type was asked for, so a proof at its declared size is no answer.
const R: 2; W: 2;
type Reader: scalarset(R); Writer: scalarset(W);
var waiting: array [Writer] of boolean; count: 0..W; seen: array [Reader] of boolean;
startstate count := 0; for w: Writer do waiting[w] := false end; for r: Reader do seen[r] := false end end;
ruleset w: Writer do rule "wait" !waiting[w] ==> waiting[w] := true; count := count + 1 end end;
ruleset r: Reader do rule "look" count > 0 ==> seen[r] := true end end;
