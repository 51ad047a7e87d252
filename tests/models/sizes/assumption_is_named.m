-- expect: prove => proved assumes=["calm"] scope~Assumed and not proved: calm.
const N: 2;
type Core: scalarset(N);
var hot: array [Core] of boolean;
startstate for c: Core do hot[c] := false; end; end;
ruleset c: Core do rule "heat" true ==> hot[c] := true; end; end;
assume "calm" forall c: Core do !hot[c] end;
invariant "cool" !exists c: Core do hot[c] end;
