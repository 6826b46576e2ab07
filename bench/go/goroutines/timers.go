package main

import (
	"sync"
	"time"

	. "dusk/bench/workload"
)

func pickLongDelay(job *Job) time.Duration {
	return 600*time.Second + time.Duration(job.Random(int(time.Second)))
}

func timers(job *Job) (pending uint64) {
	handles := make([]*time.Timer, job.CountSteps(100000))
	var group sync.WaitGroup
	expire := group.Done
	countPending := func(wasPending bool) {
		if wasPending {
			pending++
		}
	}
	for range 10 {
		for i := range handles {
			handles[i] = time.AfterFunc(pickLongDelay(job), expire)
		}
		for _, timer := range handles {
			countPending(timer.Reset(pickLongDelay(job)))
		}
		group.Add(len(handles) / 2)
		for i, timer := range handles {
			if i%2 == 1 {
				countPending(timer.Reset(time.Duration(job.Random(int(time.Millisecond)))))
			} else {
				countPending(timer.Stop())
			}
		}
		group.Wait()
	}
	return pending
}

func init() { Add("timers", timers) }
