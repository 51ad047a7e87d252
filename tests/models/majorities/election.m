-- expect: prove => proved every_n=true
-- expect: prove -D MORE=0 => violated n=2
-- Each candidate counts its votes, and needs more than half.
const N: 3; MORE: 1; QUORUM: N / 2 + 1;
type Node: scalarset(N);
var choice: array [Node] of Node; votes: array [Node] of 0..N; leads: array [Node] of boolean;
startstate undefine choice; for n: Node do votes[n] := 0; leads[n] := false; end; end;
ruleset n: Node; c: Node do rule "vote" isundefined(choice[n]) ==> choice[n] := c; votes[c] := votes[c] + 1; end; end;
ruleset c: Node do rule "win" votes[c] >= QUORUM | MORE = 0 & 2 * votes[c] >= N ==> leads[c] := true; end; end;
invariant "one leader" forall a: Node do forall b: Node do leads[a] & leads[b] -> a = b end end;
