-- expect: explore => unknown reason~6:41: a guard or a property changes `seen`
-- CMurphi lets the second rule see what the first guard wrote, and Rumur does not.
var seen, done: boolean;
function look(): boolean; begin seen := true; return false; end;
startstate seen := false; done := false; end;
rule look() ==> end; rule begin done := seen; end;
