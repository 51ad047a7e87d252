// expect: explore => holds
byte picked, i;
init {
  d_step { if :: picked = 1 :: picked = 2 fi; do :: i < 3 -> i++ :: else -> break od; skip };
  assert(picked == 1 && i == 3)
}
