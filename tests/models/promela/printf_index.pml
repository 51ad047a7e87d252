// expect: explore => violated properties.range=violated
byte table[2];
active proctype p() { byte i = 1; i++; printf("%d\n", table[i]) }
