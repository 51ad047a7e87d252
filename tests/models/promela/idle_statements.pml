// expect: explore => violated vacuity~["No step begins at `worker[0] line 9: count == 7`.","No step begins at `waiter line 14: count == 0`."]
// expect: explore => violated cause~invalid end state
// The atomic sequence never blocks, and the first two branches are each open to one process only.
byte count;
active [2] proctype worker() {
  if
  :: _pid == count % 1
  :: _pid != count % 1
  :: count == 7
  fi;
  atomic { count++; count > 0 };
  end: count == 2
}
active proctype waiter() { count > 2 || count < 2 -> count == 2; count < 2 || timeout; count == 0 }
