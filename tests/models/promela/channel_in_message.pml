// expect: explore => holds
mtype = { ask };
chan desk = [2] of { mtype, chan, byte };
active [2] proctype client() {
  chan reply = [1] of { byte }; byte answer;
  desk!ask(reply, _pid); reply?answer; assert(answer == _pid + 10)
}
active proctype server() { chan back; byte who; end: do :: desk?ask(back, who) -> back!who + 10 od }
