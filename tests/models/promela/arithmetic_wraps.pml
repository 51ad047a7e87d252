// expect: explore => holds
byte small = 255; short medium = 32767; int large = 2147483647; unsigned three : 3 = 7; bit one = 1;
init {
  small++; medium++; three++; one++; large = large - 1;
  assert(small == 0 && medium == -32768 && three == 0 && one == 0 && large == 2147483646);
  small--; medium = -7;
  assert(small + 1 == 256 && medium / 2 == -3 && medium % 2 == -1 && (~medium) == 6 && (small >> 4 | 1 << 4) == 31);
  assert((small > 9 -> 'a' : 0) == 97)
}
