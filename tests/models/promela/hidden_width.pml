// expect: explore => holds
hidden unsigned h : 1;
init { d_step { h = 1; h++; assert(h == 2) } }
