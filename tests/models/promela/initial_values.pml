// expect: explore => holds
// A short list repeats its last value, and `_nr_pr` counts the processes created so far.
typedef Row { byte cell[3] = { 4, 5 } }
Row row;
byte shared[4] = { 1, 2 };
active proctype p() {
  byte own[3] = { 7 };
  byte seen = _nr_pr;
  assert(shared[0] == 1 && shared[3] == 2 && row.cell[2] == 5 && own[2] == 7 && seen == 1)
}
active proctype q() { byte seen = _nr_pr; assert(seen == 2) }
