package main

import . "dusk/bench/workload"

const capacity = 128

func produce(items chan<- uint64, count int) {
	for item := range uint64(count) {
		items <- item
	}
}

func consume(items <-chan uint64, sums chan<- uint64, count int) {
	var sum uint64
	for range count {
		sum += <-items
	}
	sums <- sum
}

func queue(job *Job) (checksum uint64) {
	const pairCount = 50
	items, sums, count := make(chan uint64, capacity), make(chan uint64), job.CountSteps(300000)
	for range pairCount {
		go produce(items, count)
		go consume(items, sums, count)
	}
	for range pairCount {
		checksum += <-sums
	}
	return checksum
}

func fanIn(job *Job) (checksum uint64) {
	count := job.CountSteps(1500000)
	var sources [4]chan uint64
	for i := range sources {
		sources[i] = make(chan uint64, capacity)
		go produce(sources[i], count)
	}
	for range count * len(sources) {
		select {
		case item := <-sources[0]:
			checksum += item
		case item := <-sources[1]:
			checksum += item * 2
		case item := <-sources[2]:
			checksum += item * 3
		case item := <-sources[3]:
			checksum += item * 4
		}
	}
	return checksum
}

func init() {
	Add("queue", queue)
	Add("select", fanIn)
}
