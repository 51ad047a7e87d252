// expect: explore --property even => holds
// expect: explore --property odd => violated
// expect: explore --property waits => holds
byte count;
init { atomic { count++; if :: count++ :: count = 2 fi }; count = 4 }
ltl even { [] (count % 2 == 0) }
ltl odd { <> (count == 1) }
ltl waits { (count == 0) U (count == 2) }
