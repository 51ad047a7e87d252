// expect: explore => error reason~unknown label `agian`; the nearest is `again`
init { again: skip; goto agian }
