// expect: explore => holds
byte n;
init { { do :: n++ od } unless { n == 3 }; assert(n == 3) }
