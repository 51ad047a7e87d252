// expect: explore => violated properties.channel_use=violated
chan post = [1] of { chan };
active proctype server() { chan reply; post?reply; reply!1 }
active proctype client() { chan mine = [1] of { byte }; post!mine }
