// expect: explore => violated properties.assert_1=violated
// The `else` belongs to the inner `if` alone, so the first option does not hide it.
byte x, y;
active proctype p() {
  if
  :: x == 0
  :: d_step { if :: x == 1 :: else -> y = 1 fi }
  fi;
  assert(y == 0)
}
