-- expect: prove --property inv --timeout 2 => unknown
-- expect: explore --property inv => unknown
-- expect: explore --property inv --engine symbolic => unknown
-- An invariant that reads an undefined value does not hold.
var x: boolean; s: boolean;
startstate begin s := false; end;
rule true ==> begin s := !s; end;
invariant "inv" x;
