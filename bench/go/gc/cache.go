package main

import . "dusk/bench/workload"

type entry struct {
	text string
	key  int
}

func newEntry(job *Job, key int) *entry {
	return &entry{text: NewText(job.RandomSize(16, 7), key), key: key}
}

func cache(job *Job) (checksum uint64) {
	table := make([]*entry, job.CountItems(490))
	for i := range table {
		table[i] = newEntry(job, 2*i)
	}
	for range job.CountSteps(4000000) {
		key := job.Random(2 * len(table))
		e := table[key/2]
		if e.key != key {
			e = newEntry(job, key)
			table[key/2] = e
		}
		checksum = Mix(checksum, SumEnds(e.text))
	}
	return checksum
}

func init() { Add("cache", cache) }
