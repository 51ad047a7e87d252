// expect: explore => error reason~changes which channel it names
chan c[2] = [1] of { byte, byte };
init { byte i, x; c[0]!1, 7; c[i]?i, x }
