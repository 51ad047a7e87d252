/* expect: explore => holds */
/* expect: explore --property served => violated */
/* expect: explore --property served --fairness weak => holds */
/* Fairness is owed to each process, whose wait another's atomic sequence does not interrupt. */
bool done;
byte x;
active proctype busy() { do :: atomic { x = 1; if :: x = 2 :: x = 3 fi; x = 0 } od }
active proctype quick() { done = true }
ltl served { <> done }
