// expect: explore => violated properties.range=violated
byte table[2], i;
init { for (i : 0 .. 2) { table[i] = i } }
