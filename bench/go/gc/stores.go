package main

import . "dusk/bench/workload"

type storeNode struct {
	next *storeNode
	id   uint64
}

func stores(job *Job) (checksum uint64) {
	nodes := make([]*storeNode, job.CountItems(24))
	for i := range nodes {
		nodes[i] = &storeNode{id: uint64(i)}
		nodes[i].next = nodes[i]
	}
	for round := job.CountSteps(300000000)/len(nodes) + 1; round > 0; round-- {
		for i := 1 + round%2; i < len(nodes); i++ {
			a, b := nodes[i-1], nodes[i]
			nodes[i-1], nodes[i] = b, a
			b.next = a
		}
		node := nodes[job.Random(len(nodes))]
		checksum = Mix(checksum, node.id+node.next.id)
	}
	return checksum
}

func init() { Add("stores", stores) }
