// expect: explore => violated properties.deadlock=violated
chan line = [0] of { byte };
active proctype sender() { line!1 }
active proctype receiver() { end: line?2 }
