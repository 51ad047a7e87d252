// expect: explore --property non_progress => holds
bit x;
active proctype p() { do :: x = 1; progress: x = 0 od }
