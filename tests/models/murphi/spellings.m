-- expect: explore --deadlock off => holds states=4 properties.folder=holds
-- Forms that only one of CMurphi and Rumur accepts.
type State: enum {Undefined, Ready,};
var state: State; choose: boolean; bits: array [0..1] of boolean;
function toggle(var b: boolean) begin b := !b; endprocedure;
procedure both(): boolean var b: boolean; if true then b := bits[0] & bits[1]; end; return b; endfunction;
startstate state := Undefined; choose := true; for i: 0..1: bits[i] := false; end; end;
ruleset i: 0..1: alias b: bits[i]: rule "the “next” bit" toggle(b,); end; end; end;
alias do rule “curly” while false: end; end; end;
invariant "a \"quoted\" word" both() = forall i: 0..1: bits[i] end;
invariant "folder"
  state = Undefined;
