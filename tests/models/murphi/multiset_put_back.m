-- expect: explore => violated properties.deadlock=violated steps=0
-- expect: explore --deadlock off => holds states=1
-- Moving an element to another slot leaves the multiset as it is, so it is no progress.
var bag: multiset [2] of boolean;
startstate multisetadd(true, bag); end;
choose i: bag do rule multisetadd(bag[i], bag); multisetremove(i, bag); end; end;
