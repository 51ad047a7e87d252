// expect: explore => violated properties.exclusive_use=violated
chan box[2] = [1] of { byte };
proctype owner(chan own) { xr own; end: do :: own?_ od }
init {
    byte which;
    select (which : 0 .. 1);
    run owner(box[which]);
end: box[1]?_
}
