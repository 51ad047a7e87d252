// expect: explore => holds
chan c = [2] of { byte };
init { int big = 256; c!!9; c!!big; c?9; c?0 }
