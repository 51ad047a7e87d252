// expect: explore --property ltl_2 => violated warnings~`ltl_2` here, but `ltl_1` in Spin
// Not compared with Spin: it counts from 0.
bit x;
init { x = 1 }
ltl { <> x }
ltl { [] x }
