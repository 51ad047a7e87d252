-- expect: explore --symmetry off => holds states=9
-- An undefined value may be copied and passed, and compared when it is a scalarset.
type Core: scalarset(2);
var p, q: Core; flag, copy: boolean;
procedure set(var target: Core; value: Core); begin target := value; end;
startstate end;
ruleset c: Core do rule "point" p != c ==> set(p, c); end; end;
rule "forget" set(p, UNDEFINED); end;
rule "follow" p != q ==> q := p; copy := flag; end;
invariant isundefined(copy);
