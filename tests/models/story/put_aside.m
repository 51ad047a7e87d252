-- expect: explore --deadlock off => violated steps=5
-- A worker puts a message aside until it is awake, and then has no case for it.
type Worker: scalarset(1); Boss: enum {Hub}; Node: union {Boss, Worker};
  Message: record kind: enum {Wake, Job}; from: Node; end;
var net: array [Node] of multiset [2] of Message; aside: array [Worker] of Message;
  awake: array [Worker] of boolean; sent: 0..2;
startstate sent := 0; clear awake; end;
ruleset w: Worker do
  rule "post" sent = 0 | sent = 1 & multisetcount(i: net[w], true) = 0 ==> var m: Message; begin
    m.kind := sent = 0 ? Job : Wake; m.from := Hub; multisetadd(m, net[w]); sent := sent + 1;
  end;
  choose i: net[w] do rule "take"
    if net[w][i].kind = Wake then awake[w] := true; else aside[w] := net[w][i]; end;
    multisetremove(i, net[w]);
  end; end;
  rule "resume" awake[w] & !isundefined(aside[w].kind) ==> var m: Message; begin
    m := aside[w]; undefine aside[w]; assert m.kind != Job "handled";
  end;
end;
