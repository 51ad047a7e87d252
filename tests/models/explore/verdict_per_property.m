-- expect: explore => violated steps=2 properties.small=violated properties.range=violated properties.sane=holds
-- expect: explore --property sane => holds states=4
var x: 0..3;
startstate begin x := 0; end;
rule begin x := x + 1; end;
invariant "small" x < 2;
invariant "sane" x >= 0;
