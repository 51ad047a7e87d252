-- expect: explore => holds states=4
-- Every round of the loop reads and writes all the slots, yet its order never matters.
type Node: scalarset(3);
var sharers: multiset [3] of Node;
startstate begin undefine sharers; end;
ruleset p: Node do
  rule multisetcount(i: sharers, sharers[i] = p) = 0 ==> begin multisetadd(p, sharers); end;
  rule begin for q: Node do if q != p then multisetremovepred(i: sharers, sharers[i] = q); end; end; end;
end;
