package main

import . "dusk/bench/workload"

type element struct {
	left, right *element
	name        []byte
}

func build(job *Job, count int) *element {
	if count == 0 {
		return nil
	}
	e := &element{name: newBlock(job.RandomSize(8, 4), count)}
	e.left = build(job, count/2)
	e.right = build(job, (count-1)/2)
	return e
}

func (e *element) read(checksum uint64) uint64 {
	if e == nil {
		return checksum
	}
	return e.right.read(e.left.read(Mix(checksum, SumEnds(e.name))))
}

func teardown(job *Job) (checksum uint64) {
	count, elements := job.CountItems(80), job.CountSteps(8000000)
	for built := 0; built < elements; built += count {
		checksum = build(job, count).read(checksum)
	}
	return checksum
}

func init() { Add("teardown", teardown) }
