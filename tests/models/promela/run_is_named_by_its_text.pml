// expect: explore => violated trace~"rule":"init line 4: run child()"
// Saved traces name their steps, so a name must not take in what follows the statement.
proctype child() { assert(false) }
init { run child(); skip }
