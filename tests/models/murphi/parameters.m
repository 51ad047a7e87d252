-- expect: explore => holds states=2
-- As in CMurphi, a variable of the parameter's own type is passed by reference and any other is copied.
type Small: 0..3; Wide: 0..9;
var a: Small; b: Wide; turn: boolean;
procedure both(same, other: Small);
begin
  a := 2; b := 2;
  assert same = 2 "passed by reference";
  assert other = 1 "copied";
end;
procedure swap(var x, y: Small);
var t: Small;
begin t := x; x := y; y := t; end;
function factorial(n: Small): Wide; begin return n = 0 ? 1 : n * factorial(n - 1); end;
startstate a := 2; b := 2; turn := false; end;
rule
  var c: Small;
begin
  a := 1; b := 1; both(a, b);
  c := 3; swap(a, c); assert factorial(a) = 6; swap(c, a);
  turn := !turn;
end;
