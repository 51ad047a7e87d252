// expect: bounds => unknown reason~in louder at line 5 (noise +1)
// expect: bounds --process quiet => bounded bounds.calm=1
// expect: bounds --process quite => error reason~the nearest is `quiet`
chan noise = [2] of { byte }; chan calm = [2] of { byte }; byte heard;
active proctype louder() { noise!heard; do :: noise?heard -> noise!heard; noise!heard od }
active proctype quiet() { do :: calm!1; calm?_ od }
