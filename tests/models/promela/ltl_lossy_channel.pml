// expect: explore --property ordered => holds
// expect: explore --property arrives => violated
// expect: explore --property arrives --fairness weak => violated
// expect: explore --property stops => holds
// expect: explore --property unless_lost => holds
// Every run ends, and its last state then repeats.
chan link = [1] of { byte };
byte sent, got;
bool lost;
active proctype sender() {
  do
  :: sent < 2 -> sent++; if :: link!sent :: lost = true fi
  :: else -> break
  od
}
active proctype receiver() { byte next; end: do :: link?next -> got = next od }
ltl ordered { [] (got <= sent) }
ltl arrives { <> (got == 2) }
ltl stops { <>[] (sent == 2) }
ltl unless_lost { ([] !lost) -> <> (got == 2) }
