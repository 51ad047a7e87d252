// expect: explore => violated properties.channel_use=violated
// The channel has gone with its process when an initial value tests it.
chan post = [1] of { chan };
proctype maker() { chan own = [1] of { byte }; own!1; post!own }
proctype reader(chan given) { byte count = len(given); assert(count == 1) }
init { chan given; run maker(); post?given; _nr_pr == 1; run reader(given) }
