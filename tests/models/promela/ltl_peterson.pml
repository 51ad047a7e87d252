// expect: explore --property exclusive => holds
// expect: explore --property served => holds
// expect: explore --property often => violated
// expect: explore --property often --fairness weak => holds
// expect: explore --property first => violated
// expect: explore --property asks => holds
bool wants[2], inside[2], turn;
active [2] proctype user() {
  do
  :: wants[_pid] = true;
     turn = 1 - _pid;
     !wants[1 - _pid] || turn == _pid;
     inside[_pid] = true;
     inside[_pid] = false;
     wants[_pid] = false
  od
}
ltl exclusive { [] !(inside[0] && inside[1]) }
ltl served { [] ((wants[0] && turn == 1) -> <> (inside[0] || inside[1])) }
ltl often { []<> inside[0] }
ltl first { !inside[1] U inside[0] }
ltl asks { wants[0] V !inside[0] }
