-- expect: explore --property returns => violated steps=3
-- expect: explore --property ends --property middle => holds
-- expect: explore --property beyond => vacuous reason~not covered
-- expect: explore --property beyond --engine symbolic => vacuous reason~not covered
-- expect: explore --property beyond --depth 2 => unknown
-- expect: prove => proved notes~No run reaches the cover `beyond`
var x: 0..5;
startstate begin x := 0; end;
rule x < 4 ==> begin x := x + 1; end;
rule x = 2 ==> begin x := 0; end;
rule x = 4 ==> begin x := 3; end;
liveness "returns" x = 0;
liveness "ends" x = 4;
cover "middle" x = 2;
cover "beyond" x = 5;
