-- expect: explore --engine symbolic --deadlock off => violated steps=2 properties.home=violated
var at: 0..3;
startstate at := 0 end;
rule "on" at < 3 ==> at := at + 1 end;
rule "back" at = 1 ==> at := 0 end;
liveness "home" at = 0;
