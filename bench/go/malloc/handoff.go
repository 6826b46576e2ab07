package main

import . "dusk/bench/workload"

func handoff(job *Job) (checksum uint64) {
	const depth = 16
	type batch [1024][]byte
	filled, empty := make(chan *batch, depth), make(chan *batch, depth)
	for range depth {
		empty <- new(batch)
	}
	go func() {
		for number := range job.CountSteps(8000) {
			messages := <-empty
			for i := range messages {
				messages[i] = newBlock(job.RandomSize(16, 4), number+i)
			}
			filled <- messages
		}
		close(filled)
	}()
	for messages := range filled {
		for _, message := range messages {
			checksum = Mix(checksum, SumEnds(message))
		}
		empty <- messages
	}
	return checksum
}

func init() { Add("handoff", handoff) }
