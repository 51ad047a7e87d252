-- expect: prove => violated n=2 steps=1
-- No rule assigns the home by name, but one moves it.
const N: 2;
type P: scalarset(N);
var home: P; first: array [P] of boolean;
procedure move(var at: P; p: P); begin at := p end;
ruleset h: P do startstate home := h; for p: P do first[p] := p = h end end end;
ruleset p: P do rule move(home, p) end end;
invariant first[home];
