// expect: explore => violated properties.channel_use=violated
// The declaration resets `out` in each round.
chan box = [1] of { byte };
byte round;
active proctype p() {
  do
  :: round < 2 -> chan out; if :: round == 0 -> out = box :: else fi; out!1; out?1; round++
  :: else -> break
  od
}
