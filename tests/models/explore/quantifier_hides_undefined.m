-- expect: explore --deadlock off => violated steps=2 properties.undefined=violated
-- `exists` stops before the undefined cells only when the first node is the one that is set.
type Node: scalarset(3);
var ready: array [Node] of boolean; started: boolean;
startstate begin started := false; end;
ruleset p: Node do rule !started ==> begin ready[p] := true; started := true; end; end;
rule started & exists p: Node do ready[p] end ==> begin end;
