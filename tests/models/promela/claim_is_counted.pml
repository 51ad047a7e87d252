// expect: explore --property alone => violated
// expect: explore --property in_company => holds
bit x;
active proctype p() { do :: x = 1 - x od }
ltl alone { [] (_nr_pr == 1) }
ltl in_company { [] (_nr_pr == 2) }
