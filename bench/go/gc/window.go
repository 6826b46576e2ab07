package main

import . "dusk/bench/workload"

func window(job *Job) (checksum uint64) {
	const messageSize = 1024
	ring := make([]string, job.CountItems(messageSize))
	for number := range len(ring) + job.CountSteps(2000000) {
		slot := &ring[number%len(ring)]
		if *slot != "" {
			checksum = Mix(checksum, SumEnds(*slot))
		}
		*slot = NewText(messageSize, number)
	}
	return checksum
}

func init() { Add("window", window) }
