-- expect: explore --engine symbolic => violated steps=2 properties.range=violated
-- Only one start state leads to the overflow, and the trace must name it.
var level: 0..9;
ruleset from: 0..8 do startstate level := from end end;
rule "raise" level >= 8 ==> level := level + 1 end;
rule "lower" level < 8 ==> level := (level + 7) % 8 end;
