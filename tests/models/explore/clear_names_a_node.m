-- expect: explore => holds states=3
-- `clear` in a rule picks the first node, so the three states are not merged.
type Node: scalarset(3);
var owner: Node;
startstate begin clear owner; end;
ruleset p: Node do rule begin owner := p; end; end;
rule begin clear owner; end;
