-- expect: explore => error reason~no initial state
var x: boolean;
startstate begin x := false; end;
rule begin x := !x; end;
assume x;
