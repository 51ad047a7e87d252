// expect: prove -D MAX_INSTANCES=2 --timeout 2 => unknown
// expect: prove -D MAX_INSTANCES=3 => violated
// Only the third process fails, so a proof about two is none.
bit a, b;
proctype P() { d_step { if :: !a -> a = 1 :: a && !b -> b = 1 :: else -> assert(false) fi }; end: false }
init { end: do :: run P() od }
