-- expect: prove => error reason~name one with --pid
-- expect: prove --pid Row => proved every_n=true
const ROWS: 2; COLUMNS: 2;
type Row: scalarset(ROWS); Column: scalarset(COLUMNS);
var lit: array [Row] of array [Column] of boolean;
startstate for r: Row do for c: Column do lit[r][c] := false; end; end; end;
ruleset r: Row; c: Column do rule "flip" true ==> lit[r][c] := !lit[r][c]; end; end;
