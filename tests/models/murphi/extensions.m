-- expect: explore => holds states=3
var x: 0..9;
startstate x := 0; end;
rule "up" x := x + 1; assume x != 7; cover x = 1 "one"; end;
rule "reset" x := 0; end;
assume x < 3;
cover "two" x = 2;
liveness "back to zero" x = 0;
assert x < 3;
