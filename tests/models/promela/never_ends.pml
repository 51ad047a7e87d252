// expect: explore => violated property=never_1
// expect: convert --to proto => error reason~`never_1` has no form in another language
byte n;
active proctype p() { do :: n < 3 -> n++ od }
never { do :: n == 3 -> break :: else od }
