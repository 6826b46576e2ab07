package main

import . "dusk/bench/workload"

type tree struct{ left, right *tree }

func buildTree(nodes int) *tree {
	t := &tree{}
	if nodes >= 3 {
		t.left = buildTree(nodes / 2)
		t.right = buildTree((nodes - 1) / 2)
	}
	return t
}

func (t *tree) count() uint64 {
	if t.left == nil {
		return 1
	}
	return 1 + t.left.count() + t.right.count()
}

func trees(job *Job) (checksum uint64) {
	longLived := buildTree(job.CountItems(16) - 1)
	nodesPerDepth := job.CountSteps(6000000)
	for depth := 4; depth <= 16; depth += 4 {
		nodes := 2<<depth - 1
		for built := 0; built < nodesPerDepth; built += nodes {
			checksum = Mix(checksum, buildTree(nodes).count())
		}
	}
	return Mix(checksum, longLived.count())
}

func init() { Add("trees", trees) }
