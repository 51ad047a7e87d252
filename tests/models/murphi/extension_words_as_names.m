-- expect: explore --por off => holds states=2
var cover, assume: boolean;
startstate cover := true; assume := false; end;
rule cover := assume; assume := !cover; end;
