// expect: explore => holds
mtype = { red, green, blue }; mtype = { up, down };
mtype colour = blue; byte raw;
init { raw = colour; colour++; assert(raw == 1 && colour == green && red == 3 && down == 4 && up == 5) }
