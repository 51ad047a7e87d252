// expect: explore => holds
#define say(word) printf(#word)
init { say(hello) }
