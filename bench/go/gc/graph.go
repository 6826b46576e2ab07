package main

import . "dusk/bench/workload"

type vertex struct {
	edges      [4]*vertex
	id, weight uint64
}

func newVertex(id int) *vertex { return &vertex{id: uint64(id), weight: uint64(id) % 251} }

func (v *vertex) connect(job *Job, vertices []*vertex) {
	for edge := range v.edges {
		v.edges[edge] = vertices[job.Random(len(vertices))]
	}
}

func graph(job *Job) (checksum uint64) {
	vertices := make([]*vertex, job.CountItems(128))
	for i := range vertices {
		vertices[i] = newVertex(i)
	}
	for _, v := range vertices {
		v.connect(job, vertices)
	}
	for step := job.CountSteps(3000000); step > 0; step-- {
		replacement := newVertex(step)
		index := job.Random(len(vertices))
		replaced := vertices[index]
		vertices[index] = replacement
		replacement.connect(job, vertices)
		clear(replaced.edges[:])

		from := vertices[job.Random(len(vertices))]
		moved := job.Random(len(from.edges))
		checksum = Mix(checksum, from.edges[moved].id+from.weight)
		from.edges[moved] = replacement
	}
	return checksum
}

func init() { Add("graph", graph) }
