// expect: explore => violated properties.channel_use=violated
chan nowhere; chan elsewhere = [1] of { byte };
init { nowhere!1 }
