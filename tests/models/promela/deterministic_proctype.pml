// expect: explore => violated property=deterministic
bit x;
active D_proctype p() { if :: x = 0 :: x = 1 fi }
