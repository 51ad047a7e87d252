// expect: explore => error reason~tests a rendezvous channel
chan hand = [0] of { byte };
active proctype taker() provided (len(hand) == 0) { hand?_ }
active proctype giver() { hand!1 }
