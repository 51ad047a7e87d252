// expect: explore => violated properties.assert_1=violated
// The first child may be gone before the second starts.
proctype child() { skip }
pid first, second;
init { first = run child(); second = run child(); assert(first != second) }
