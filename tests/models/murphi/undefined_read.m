-- expect: explore => violated steps=1
type Colour: enum {Red, Green};
var colour: Colour;
startstate colour := Red; end;
rule undefine colour; end;
invariant colour = Red | colour != Red;
