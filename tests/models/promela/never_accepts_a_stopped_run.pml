// expect: explore => violated property=stuck
byte n;
active proctype p() { n = 1; n == 2 }
never stuck { do :: true :: n == 1 -> break od; accept: do :: n == 1 od }
