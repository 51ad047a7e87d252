-- expect: prove --pid P => violated n=3
-- expect: explore --pid P -n 3 --deadlock off => violated
-- No variable has the type P, and a procedure has another of that name.
const N: 2;
procedure f(); type P: scalarset(2); var z: P; begin undefine z; end;
type P: scalarset(N);
var met: boolean;
startstate met := false end;
ruleset p: P; q: P; r: P do rule "meet" p != q & q != r & p != r ==> met := true end end;
invariant "apart" !met;
