// expect: explore => holds warnings~`progress` labels are not checked
bit x;
active proctype p() { do :: x = 1; progress: x = 0 od }
