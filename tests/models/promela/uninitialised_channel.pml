// expect: explore => violated properties.channel_use=violated
chan nowhere;
init { nowhere!1 }
