// expect: explore => holds
chan box = [3] of { byte, byte }; byte a, b;
init {
  assert(empty(box));
  box!!5,1; box!!2,2; box!!5,0;
  assert(full(box) && len(box) == 3 && box?[2,_] && box??[5,1] && !box?[5,_]);
  box?<a,b>;
  assert(a == 2 && len(box) == 3);
  box??eval(a + 3),b; assert(b == 0);
  box?a(b); box?5,1;
  assert(nfull(box))
}
