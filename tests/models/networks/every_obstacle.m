-- expect: prove --timeout 1 => unknown obstacles~"line":9,
-- expect: prove --timeout 1 => unknown obstacles~"line":10,
-- expect: prove --timeout 1 => unknown obstacles~Only add, subtract, copy and compare counts
const N: 2;
type Node: scalarset(N);
var up: array [Node] of boolean; total: 0..N; odd: boolean; wide: 0..100000;
startstate total := 0; odd := false; for n: Node do up[n] := false; end; end;
ruleset n: Node do rule "raise" !up[n] ==> up[n] := true; total := total + 1; end; end;
rule "parity" true ==> odd := total % 2 = 1; end;
rule "halve" true ==> odd := total / 2 = 1; end;
