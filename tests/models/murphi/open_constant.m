-- expect: explore --por off -D CORES=4 -D FAST=false --deadlock off => holds states=5
const FAST: true; LIMIT: CORES;
var x: 0..LIMIT;
startstate x := 0; end;
rule x < LIMIT ==> x := FAST ? LIMIT : x + 1; end;
