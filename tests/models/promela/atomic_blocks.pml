// expect: explore => violated properties.assert_1=violated
// A blocked atomic sequence lets others see its middle.
byte stage; bit go;
active proctype worker() { atomic { stage = 1; go; stage = 0 } }
init { assert(stage == 0); go = 1 }
