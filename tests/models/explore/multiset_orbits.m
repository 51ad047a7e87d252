-- expect: explore => holds states=7
-- expect: explore --symmetry off => holds states=20
-- Up to symmetry, a bag of at most three of three senders is a partition of its size.
type Sender: scalarset(3);
var bag: multiset [3] of Sender;
startstate begin undefine bag; end;
ruleset s: Sender do rule multisetcount(i: bag, true) < 3 ==> begin multisetadd(s, bag); end; end;
choose i: bag do rule begin multisetremove(i, bag); end; end;
