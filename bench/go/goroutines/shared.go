package main

import (
	"sync"

	. "dusk/bench/workload"
)

type shared struct {
	mutex    sync.Mutex
	counters [16]uint64
}

func (s *shared) runGoroutines(function func()) (checksum uint64) {
	var group sync.WaitGroup
	for range 64 {
		group.Go(function)
	}
	group.Wait()
	for _, counter := range s.counters {
		checksum = Mix(checksum, counter)
	}
	return checksum
}

func mutex(job *Job) uint64 {
	s, steps := new(shared), uint64(job.CountSteps(500000))
	return s.runGoroutines(func() {
		for step := range steps {
			s.mutex.Lock()
			s.counters[step%16] += step
			s.mutex.Unlock()
		}
	})
}

func pool(job *Job) uint64 {
	type buffer [1024]byte
	s, steps := new(shared), uint64(job.CountSteps(500000))
	buffers := sync.Pool{New: func() any { return new(buffer) }}
	return s.runGoroutines(func() {
		var sum uint64
		for step := range steps {
			request, reply := buffers.Get().(*buffer), buffers.Get().(*buffer)
			request[step%1024] = byte(step)
			reply[0] = request[step%1024]
			sum += uint64(reply[0])
			buffers.Put(reply)
			buffers.Put(request)
		}
		s.mutex.Lock()
		s.counters[0] += sum
		s.mutex.Unlock()
	})
}

func init() {
	Add("mutex", mutex)
	Add("pool", pool)
}
