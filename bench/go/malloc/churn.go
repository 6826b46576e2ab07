package main

import . "dusk/bench/workload"

func replaceAtRandom[T string | []byte](job *Job, count, steps int, create func(tag int) T) uint64 {
	var checksum uint64
	blocks := make([]T, count)
	for i := range blocks {
		blocks[i] = create(i)
	}
	for step := range steps {
		block := &blocks[job.Random(count)]
		checksum = Mix(checksum, SumEnds(*block))
		*block = create(step)
	}
	for _, block := range blocks {
		checksum = Mix(checksum, SumEnds(block))
	}
	return checksum
}

func churn(job *Job) uint64 {
	return replaceAtRandom(job, 1000, job.CountSteps(40000000), func(tag int) []byte {
		return newBlock(job.RandomSize(8, 5), tag)
	})
}

func cold(job *Job) uint64 {
	return replaceAtRandom(job, job.CountItems(268), job.CountSteps(2000000), func(tag int) string {
		return NewText(job.RandomSize(16, 6), tag)
	})
}

func init() {
	Add("churn", churn)
	Add("cold", cold)
}
