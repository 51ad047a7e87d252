-- expect: explore --deadlock off --symmetry off => holds states=2
-- expect: prove => proved
-- Loops and `clear` take a union's members as their types were declared, not as the union lists them.
const N: 2;
type Early: enum {A, B}; Late: enum {C}; Core: scalarset(N); Both: union {Late, Early};
var cleared, last: Both; unset: array [Both] of boolean; busy: array [Core] of boolean; done: boolean;
startstate
  clear cleared; clear busy; done := false; unset[A] := true;
  for value: Both do last := value; end;
end;
rule done := true; end;
invariant cleared = A & last = C;
invariant exists value: Both do unset[value] end;
