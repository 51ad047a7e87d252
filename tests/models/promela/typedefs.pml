// expect: explore => holds
typedef Point { byte x = 1; short y[2] }
typedef Port { chan link = [1] of { Point }; Point last }
Port ports[2]; Point sent; byte primes[3] = { 2, 3, 5 };
init {
  byte i, sum;
  for (i in ports) { sent.y[1] = -i; ports[i].link!sent; ports[i].link?ports[i].last }
  for (i in primes) { sum = sum + primes[i] }
  assert(ports[1].last.x == 1 && ports[1].last.y[1] == -1 && sum == 10)
}
