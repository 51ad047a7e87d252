-- expect: prove => proved every_n=true
-- expect: prove -D MOST=1 => violated n=2
const N: 2; MOST: 2;
type Car: scalarset(N);
var parked: array [Car] of boolean; left, right: Car;
function cars(): 0..N; var sum: 0..N; begin
  sum := 0; for c: Car do if parked[c] then sum := sum + 1; end; end; return sum;
end;
startstate for c: Car do parked[c] := false; end; end;
ruleset c: Car do
  rule "park left" !parked[c] & isundefined(left) ==> parked[c] := true; left := c; end;
  rule "park right" !parked[c] & isundefined(right) ==> parked[c] := true; right := c; end;
  rule "leave" parked[c] ==> parked[c] := false; if left = c then undefine left; else undefine right; end; end;
end;
invariant "few" cars() <= MOST;
