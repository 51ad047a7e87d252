// expect: explore --property finishes => violated
// expect: explore --property finishes --fairness weak => holds
// expect: explore --property grabs => violated
// expect: explore --property grabs --fairness weak => violated
// expect: explore --property blinks --fairness weak => holds
// expect: explore --property settles --fairness weak => violated
// `finisher` stays enabled, but `grabber` is enabled only now and then.
bool lamp, done, grabbed;
active proctype blinker() { do :: lamp = !lamp od }
active proctype finisher() { done = true }
active proctype grabber() { lamp -> grabbed = true }
ltl finishes { <> done }
ltl grabs { <> grabbed }
ltl blinks { []<> lamp }
ltl settles { <>[] lamp }
