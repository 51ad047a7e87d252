/* expect: explore --engine symbolic --por on => holds */
/* expect: explore --engine symbolic --por off => holds */
chan raw = [3] of { byte };
chan cooked = [3] of { byte };
active proctype source() { byte n; do :: n < 6 -> raw!n; n++ :: else -> break od }
active proctype stage() { byte n; end: do :: raw?n -> cooked!n * 10 od }
active proctype sink() { byte n, next; end: do :: cooked?n -> assert(n == next * 10); next++ od }
