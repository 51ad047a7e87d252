-- expect: explore --por off => holds states=2
-- Of the enabled rules, those with the smallest number fire.
var x: 0..2;
startstate x := 0; end;
rule 10 "flip" x := 1 - x; end;
rule 20 "never" x := 2; end;
invariant x != 2;
