-- expect: explore => holds states=218
-- expect: explore --symmetry off => holds states=4096
-- expect: explore --search dfs => holds states=218
-- expect: explore --hash-compaction => holds states=218
-- expect: explore --search random --walks 3 => unknown reason~simulation
-- The orbits are the directed graphs on four unlabelled vertices.
type Vertex: scalarset(4);
var edge: array [Vertex] of array [Vertex] of boolean;
startstate begin clear edge; end;
ruleset a: Vertex; b: Vertex do rule a != b ==> begin edge[a][b] := !edge[a][b]; end; end;
