-- expect: explore => violated steps=12
-- expect: explore --hash-compaction => violated steps=12
-- expect: explore --search dfs => violated
-- expect: explore --search random --seed 7 => violated
-- expect: explore --depth 11 => unknown reason~depth bound of 11
-- Levels of thousands of states, and many shortest traces to choose among.
var bit: array [1..15] of boolean; set: 0..15;
startstate begin clear bit; set := 0; end;
ruleset i: 1..15 do rule "set" !bit[i] ==> begin bit[i] := true; set := set + 1; end; end;
invariant "few" set < 12;
