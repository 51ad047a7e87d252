// expect: bounds => bounded bounds.jobs=1
chan jobs = [3] of { bit }; chan done = [0] of { bit };
active proctype maker() { do :: jobs!0; done?_ od }
active proctype taker() { do :: jobs?_; done!0 od }
