-- expect: prove --timeout 1 --property range => unknown reason~Seats
-- expect: prove --size Seats --property range => proved
-- expect: prove -D Seats=1 --property range => violated n=2
-- The number of guests is written a second time, as the number of seats.
const Seats: 2;
type Guest: scalarset(2);
var seated: array [Guest] of boolean; table: multiset [Seats] of Guest;
startstate undefine table; for g: Guest do seated[g] := false; end; end;
ruleset g: Guest do
  rule "sit" !seated[g] ==> seated[g] := true; multisetadd(g, table); end;
end;
