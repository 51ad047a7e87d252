-- expect: explore --deadlock off => violated steps=3
-- Only a mark on the last node reaches the bug, whichever state stands for the orbit.
type Node: scalarset(3);
var marked: array [Node] of boolean; phase: 0..3; last: Node;
startstate begin clear marked; phase := 0; end;
ruleset p: Node do rule "mark" phase = 0 ==> begin marked[p] := true; phase := 1; end; end;
rule "scan" phase = 1 ==> begin for p: Node do last := p; end; phase := 2; end;
rule "test" phase = 2 & marked[last] ==> begin phase := 3; end;
invariant phase < 3;
