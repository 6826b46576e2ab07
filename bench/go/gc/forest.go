package main

import . "dusk/bench/workload"

func forest(job *Job) uint64 {
	const retainedNodes, temporaryNodes = 63, 255
	trees := make([]*tree, job.CountItems(retainedNodes*16))
	for i := range trees {
		trees[i] = buildTree(retainedNodes)
	}
	return runSchedule(job, func(request int) uint64 {
		index := job.Random(len(trees))
		checksum := Mix(uint64(request), trees[index].count())
		trees[index] = buildTree(retainedNodes)
		return Mix(checksum, buildTree(temporaryNodes).count())
	})
}

func init() { Add("forest", forest) }
