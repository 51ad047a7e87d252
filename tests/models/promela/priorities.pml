// expect: explore => holds
byte n;
active proctype low() priority 1 { assert(n == 2) }
active proctype high() priority 5 { n++; n++ }
