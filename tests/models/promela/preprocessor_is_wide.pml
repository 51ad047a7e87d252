// expect: explore => violated
init {
#if 65536 * 65536 > 0
    assert(false)
#else
    skip
#endif
}
