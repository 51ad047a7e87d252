// expect: explore => error reason~does not read `#` in a macro's body
#define say(word) printf(#word)
init { say(hello) }
