// expect: bounds => bounded bounds.bus=2
// One message turns into two, but never the other way.
mtype = { seed, fruit }; chan bus = [4] of { mtype };
init { bus!seed; end: do :: bus?seed -> bus!fruit; bus!fruit :: bus?fruit od }
