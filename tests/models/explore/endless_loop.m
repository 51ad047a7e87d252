-- expect: explore => unknown reason~limit of 1000000 rounds
var x: boolean;
startstate begin x := false; end;
rule begin x := !x; end;
rule x ==> begin while x do end; end;
