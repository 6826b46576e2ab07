package main

import . "dusk/bench/workload"

func relay(in <-chan uint64, out chan<- uint64) {
	for token := range in {
		out <- token + 1
	}
	close(out)
}

func circulateToken(size, iterationCount int) (token uint64) {
	first := make(chan uint64)
	last := first
	for range size - 1 {
		in := last
		last = make(chan uint64)
		go relay(in, last)
	}
	for range iterationCount {
		first <- token
		token = <-last
	}
	close(first)
	<-last
	return token
}

func init() {
	Add("pingpong", func(job *Job) uint64 { return circulateToken(2, job.CountSteps(4000000)) })
	Add("ring", func(job *Job) uint64 { return circulateToken(1000, job.CountSteps(8000)) })
}
