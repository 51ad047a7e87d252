-- expect: explore --deadlock off => violated steps=2
-- The order of the union decides which slot holds which message.
type Leaf: enum {Left, Right}; Centre: enum {Hub}; Place: union {Centre, Leaf};
  Message: record seen: array [Place] of boolean; from: Place; end;
var net: multiset [3] of Message; first, last: Place;
procedure post(from: Place; seen: Place); var m: Message;
begin clear m.seen; m.seen[seen] := true; m.from := from; multisetadd(m, net); end;
startstate post(Right, Left); post(Hub, Left); post(Left, Hub); end;
choose i: net do rule "take" first := last; last := net[i].from; multisetremove(i, net); end; end;
invariant "order" !(first = Left & last = Hub);
