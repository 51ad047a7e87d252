// expect: explore => holds
// expect: explore -D MAX_INSTANCES=2 => unknown reason~MAX_INSTANCES
proctype sum(byte n; chan out) {
  chan below = [1] of { byte }; byte rest;
  if :: n == 0 -> out!0 :: else -> run sum(n - 1, below); below?rest; out!rest + n fi
}
init { chan result = [1] of { byte }; run sum(4, result); result?10 }
