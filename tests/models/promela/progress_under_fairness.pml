// expect: explore --property non_progress => violated
// expect: explore --property non_progress --fairness weak => holds
bit x, y;
active proctype idler() { do :: x = 1 - x od }
active proctype worker() { do :: y = 1; progress: y = 0 od }
