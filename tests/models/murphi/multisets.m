-- expect: explore --symmetry off --deadlock off => holds states=10
-- Three kinds of element in two slots without order: 1 + 3 + 6 states.
type Core: scalarset(2); Memory: enum {Home}; Node: union {Memory, Core};
var net: multiset [2] of Node;
startstate undefine net; end;
ruleset n: Node do
  rule "send" multisetcount(i: net, true) < 2 ==> multisetadd(n, net); end;
end;
choose i: net do
  alias message: net[i] do rule "receive" ismember(message, Core) ==> multisetremove(i, net); end; end;
end;
rule "flush"
  multisetremovepred(i: net, net[i] = Home);
  assert multisetcount(i: net, ismember(net[i], Memory)) = 0;
end;
