package main

import . "dusk/bench/workload"

const fanOut = 10

func sumSubtree(parent chan<- uint64, first, leaves uint64) {
	sum := first
	if leaves > 1 {
		children := make(chan uint64, fanOut)
		leavesPerChild := leaves / fanOut
		for i := range uint64(fanOut) {
			go sumSubtree(children, first+i*leavesPerChild, leavesPerChild)
		}
		sum = 0
		for range fanOut {
			sum += <-children
		}
	}
	parent <- sum
}

func tree(job *Job) uint64 {
	leaves := 1
	for leaves*fanOut <= job.CountSteps(1000000) {
		leaves *= fanOut
	}
	result := make(chan uint64, 1)
	go sumSubtree(result, 0, uint64(leaves))
	return <-result
}

func init() { Add("tree", tree) }
