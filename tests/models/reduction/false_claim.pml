/* expect: explore --por on => violated */
/* expect: explore --por off => violated */
/* `xr` does not make a receive safe when another process looks at the channel. */
chan c = [2] of { bit };
active proctype sender() { xs c; c!0; c!1 }
active proctype receiver() { xr c; c?_; c?_ }
active proctype watcher() { assert(len(c) < 2) }
