// expect: explore --property acceptance => violated
bit x;
active proctype p() { do :: x = 1; accept: x = 0 od }
