package main

import . "dusk/bench/workload"

const (
	sessionItems = 8
	replyItems   = 80
	itemBytes    = 128 + 16
)

// An item's text is a string, so that the struct has the same size as in C.
type item struct {
	next *item
	text string
	tag  int
}

func newItems(job *Job, count, tag int) (list *item) {
	for i := range count {
		list = &item{next: list, text: NewText(job.RandomSize(32, 3), tag+i), tag: tag + i}
	}
	return list
}

func (it *item) read(checksum uint64) uint64 {
	for ; it != nil; it = it.next {
		checksum = Mix(checksum, uint64(it.tag)+SumEnds(it.text))
	}
	return checksum
}

func serve(job *Job, sessions []*item, request int) uint64 {
	index := job.Random(len(sessions))
	checksum := sessions[index].read(0)
	sessions[index] = newItems(job, sessionItems, request)
	return newItems(job, replyItems, request).read(checksum)
}

func newSessions(job *Job) []*item {
	sessions := make([]*item, job.CountItems(sessionItems*itemBytes+64))
	for i := range sessions {
		sessions[i] = newItems(job, sessionItems, i)
	}
	return sessions
}

func service(job *Job) uint64 {
	sessions := newSessions(job)
	return runSchedule(job, func(request int) uint64 { return serve(job, sessions, request) })
}

func init() { Add("service", service) }
