// expect: bounds => unknown reason~may flood
chan jobs = [2] of { bit };
active proctype maker() { do :: nfull(jobs) -> jobs!0 od }
