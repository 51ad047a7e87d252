// expect: bounds => bounded bounds.link[0]=2 bounds.link[2]=2
chan link[3] = [3] of { bit };
proctype relay(chan from, to) { do :: from?_ -> to!0 od }
init { byte i; atomic { for (i : 0 .. 2) { run relay(link[i], link[(i + 1) % 3]) } }; link[0]!0; link[1]!0 }
