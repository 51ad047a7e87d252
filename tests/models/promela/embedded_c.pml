// expect: explore => error reason~2:8: `c_code`: paramcheck does not read embedded C
init { c_code { now.x = 1; } }
