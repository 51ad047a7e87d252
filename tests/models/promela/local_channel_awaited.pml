// expect: explore => holds
chan post = [1] of { chan };
active proctype server() { chan reply; post?reply; reply!1 }
active proctype client() { chan mine = [1] of { byte }; post!mine; mine?_ }
