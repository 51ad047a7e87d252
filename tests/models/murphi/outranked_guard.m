-- expect: explore --deadlock off => violated properties.undefined=violated steps=1
-- Every guard is evaluated, even where a rule of greater priority is enabled.
var on, unset: boolean;
startstate on := false; end;
rule 1 "first" on := true; end;
rule 2 on & unset ==> on := false; end;
