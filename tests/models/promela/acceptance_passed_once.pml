// expect: explore --property acceptance => holds
bit x;
active proctype p() { x = 1; accept: x = 0; do :: x = 1 - x od }
