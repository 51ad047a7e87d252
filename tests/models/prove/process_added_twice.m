-- expect: prove => violated n=1 steps=2 properties.range=violated
-- As one bit for each process, this multiset would never overflow.
const N: 2;
type P: scalarset(N);
var list: multiset [N] of P;
startstate undefine list end;
ruleset p: P do rule multisetadd(p, list) end end;
