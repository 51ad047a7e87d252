// expect: explore => violated
init { byte low = 2, picked; select(picked : low .. low + 2); assert(picked != 4) }
