package main

import . "dusk/bench/workload"

type cell struct {
	next  *cell
	value uint64
}

func lists(job *Job) (checksum uint64) {
	var heads [4]*cell
	length := job.CountItems(len(heads) * 16)
	for i := range len(heads) * length {
		heads[i/length] = &cell{heads[i/length], uint64(i)}
	}
	for round := job.CountSteps(20000000)/length + 1; round > 0; round-- {
		var reversed *cell
		for c := heads[round%len(heads)]; c != nil; c = c.next {
			checksum = Mix(checksum, c.value)
			reversed = &cell{reversed, c.value + uint64(round)}
		}
		heads[round%len(heads)] = reversed
	}
	return checksum
}

func init() { Add("lists", lists) }
