package main

import . "dusk/bench/workload"

func messages(job *Job) uint64 {
	const messageSize, batchSize = 1024, 8
	ring := make([]string, job.CountItems(messageSize))
	for slot := range ring {
		ring[slot] = NewText(messageSize, slot)
	}
	return runSchedule(job, func(request int) (checksum uint64) {
		for i := range batchSize {
			slot := &ring[(request*batchSize+i)%len(ring)]
			checksum = Mix(checksum, SumEnds(*slot))
			*slot = NewText(messageSize, request)
		}
		return checksum
	})
}

func init() { Add("messages", messages) }
