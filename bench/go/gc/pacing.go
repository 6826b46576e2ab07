package main

import (
	"runtime"
	"time"

	. "dusk/bench/workload"
)

const (
	requestBytes = (sessionItems + replyItems) * itemBytes
	slowInterval = 100 * time.Microsecond
)

type phases struct {
	count, heapMultiple, extraBytes int
	evenInterval                    time.Duration
}

func (p phases) run(job *Job) (checksum uint64) {
	sessions := newSessions(job)
	requests := job.CountSteps((p.heapMultiple*job.LiveBytes() + p.extraBytes) / requestBytes)
	if job.WaitForBarrier() {
		runtime.GC()
		ResetCycleCount()
	}
	for phase := range p.count {
		job.WaitForBarrier()
		var interval, due time.Duration
		if phase%2 == 0 {
			interval = p.evenInterval * time.Duration(job.Threads)
		}
		start := time.Now()
		for request := range requests {
			for due += interval; interval > 0 && time.Since(start) < due; {
			}
			checksum = Mix(checksum, serve(job, sessions, request))
		}
	}
	job.WaitForBarrier()
	return sessions[0].read(checksum)
}

func init() {
	Add("steady", phases{count: 1, heapMultiple: 8, extraBytes: 2 << 30}.run)
	Add("step", phases{6, 2, 16 << 20, slowInterval}.run)
}
