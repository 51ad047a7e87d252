// expect: explore --property kept => violated
bit x;
active proctype p() { byte own = 7; x = 1 }
ltl kept { [] (p:own == 7) }
