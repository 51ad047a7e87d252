// expect: explore => violated property=notrace
mtype = { ask, tell };
chan c = [2] of { mtype };
init { c!ask; c!ask }
notrace { c!ask; c!ask }
