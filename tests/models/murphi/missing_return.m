-- expect: explore --deadlock off => violated steps=2
-- A function that ends without a result is an error, even when the result is only copied.
var x: 0..1; y: boolean;
function f(): boolean; begin if x = 0 then return true; end; end;
startstate x := 0; y := true; end;
rule y := f(); x := 1; end;
