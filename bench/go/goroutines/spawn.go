package main

import (
	"sync"

	. "dusk/bench/workload"
)

func square(group *sync.WaitGroup, result *uint64, input uint64) {
	*result = input * input
	group.Done()
}

func spawn(job *Job) (checksum uint64) {
	var results [1000]uint64
	var group sync.WaitGroup
	for round := range job.CountSteps(4000) {
		group.Add(len(results))
		for i := range results {
			go square(&group, &results[i], uint64(round+i))
		}
		group.Wait()
		for i := range results {
			checksum += results[i]
		}
	}
	return checksum
}

func init() { Add("spawn", spawn) }
