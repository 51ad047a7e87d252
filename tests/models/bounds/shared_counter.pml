// expect: bounds => bounded bounds.jobs=2
chan jobs = [5] of { bit }; byte open;
active proctype maker() { do :: d_step { open < 2 -> open++ }; jobs!0 od }
active proctype taker() { do :: jobs?_ -> open-- od }
