// expect: explore => holds
// The first owner is removed before `timeout` lets the second one start.
chan mail = [1] of { byte };
proctype owner() { xr mail; skip }
init { run owner(); timeout; run owner() }
