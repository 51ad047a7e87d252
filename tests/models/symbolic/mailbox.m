-- expect: explore --engine symbolic --por off => holds states=20
-- A multiset has one state for each content, whatever the order of arrival: C(6, 3) in all.
type Letter: 0..2;
var box: multiset[3] of Letter;
startstate undefine box end;
ruleset letter: Letter do
  rule "post" multisetcount(i: box, true) < 3 ==> multisetadd(letter, box) end
end;
choose i: box do rule "collect" multisetremove(i, box) end end;
