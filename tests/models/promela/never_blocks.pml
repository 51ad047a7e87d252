// expect: explore => holds
// The claim does not see `n == 1`, and an invalid end state is not its concern.
byte n;
active proctype p() { atomic { n = 1; n = 2 }; n == 3 }
never { do :: n == 1 -> break :: else od }
