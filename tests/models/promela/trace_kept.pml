// expect: explore => holds
mtype = { ask, tell };
chan c = [2] of { mtype };
init { c!ask; c!tell }
trace { end: do :: c!ask; c!tell od }
