-- expect: explore => holds states=130
-- The orbits are the mappings of six unlabelled points into themselves. In a union of cycles
-- every point looks the same, so only trying the orders tells them apart.
type Point: scalarset(6);
var next: array [Point] of Point;
startstate begin for p: Point do next[p] := p; end; end;
ruleset p: Point; q: Point do rule begin next[p] := q; end; end;
