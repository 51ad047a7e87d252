/* Peterson's leader election on a one-way ring (1982).
 *
 * In each round a candidate learns the values of the two candidates before it. It stays in, with the
 * nearer one's value, only if that is the greatest of the three. The others just pass messages on.
 * NODES, 2 to 8, is the ring's size. With FREE defined, the ids are dealt in every possible order.
 */
#ifndef NODES
#define NODES 4
#endif

chan link[NODES] = [NODES] of { bool, byte };
byte leaders;

proctype station(chan from, to; byte value) {
    bool over;
    byte near, far;
    xr from;
    xs to;

candidate:
    to!false, value;
    from?over, near;
    if
    :: near == value -> goto elected
    :: else -> to!false, near
    fi;
    from?over, far;
    if
    :: near > value && near > far -> value = near; goto candidate
    :: else
    fi;

    do
    :: from?over, near ->
        to!over, near;
        if
        :: over -> assert(near == NODES); goto finished
        :: else
        fi
    od;

elected:
    leaders++;
    assert(leaders == 1 && value == NODES);
    to!true, value;
    from?over, near;
    assert(over);
finished:
    skip
}

init {
    byte at, id;
    bool dealt[9];
    atomic {
        for (at : 0 .. NODES - 1) {
#ifdef FREE
            if
            :: !dealt[1] -> id = 1
            :: !dealt[2] -> id = 2
            :: NODES > 2 && !dealt[3] -> id = 3
            :: NODES > 3 && !dealt[4] -> id = 4
            :: NODES > 4 && !dealt[5] -> id = 5
            :: NODES > 5 && !dealt[6] -> id = 6
            :: NODES > 6 && !dealt[7] -> id = 7
            :: NODES > 7 && !dealt[8] -> id = 8
            fi;
            dealt[id] = true;
#else
            id = (at % 2 == 0 -> at / 2 + 1 : NODES - at / 2);
#endif
            run station(link[at], link[(at + 1) % NODES], id)
        }
    }
}
