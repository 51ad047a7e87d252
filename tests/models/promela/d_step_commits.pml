// expect: explore => violated properties.d_step_blocks=violated
byte x;
active proctype p() {
    d_step { x = 0; if :: if :: x == 1 fi :: x = 2 fi }
}
