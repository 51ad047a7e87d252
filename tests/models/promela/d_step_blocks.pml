// expect: explore => violated properties.d_step_blocks=violated
bit go;
active proctype worker() { d_step { skip; go; skip } }
init { go = 1 }
