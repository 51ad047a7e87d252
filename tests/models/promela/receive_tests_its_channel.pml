// expect: explore => error reason~whose fields test its own channel
chan c = [1] of { byte };
init { byte a[2]; c!1; c?a[len(c)] }
