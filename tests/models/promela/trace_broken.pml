// expect: explore => violated property=trace
mtype = { ask, tell };
chan c = [2] of { mtype };
init { c!ask; c!ask }
trace { end: do :: c!ask; c!tell od }
