// expect: explore => error reason~uses itself
inline spin() { spin() }
init { spin() }
