-- expect: prove --timeout 1 => unknown reason~pass --size MEMBERS
-- expect: prove --size MEMBERS => proved scope~Also the number of processes: MEMBERS.
-- expect: prove --size MEMBER => error reason~the nearest is `MEMBERS`
const MEMBERS: 2;
type Guest: scalarset(2);
var club: multiset [MEMBERS] of Guest;
startstate undefine club; end;
ruleset g: Guest do
  rule "join" multisetcount(i: club, club[i] = g) = 0 ==> multisetadd(g, club); end;
end;
