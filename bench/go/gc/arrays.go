package main

import (
	"bytes"

	. "dusk/bench/workload"
)

type word [16]byte

type chunk struct {
	buffer []byte
	index  []*word
}

func newChunk(job *Job, words *[256]*word, tag int) *chunk {
	size := job.RandomSize(32768, 5)
	c := &chunk{bytes.Repeat([]byte{byte(tag % 8)}, size), make([]*word, size/32)}
	index := c.index
	for i := range index {
		index[i] = words[byte(tag+i)]
	}
	return c
}

func arrays(job *Job) (checksum uint64) {
	var words [256]*word
	for i := range words {
		words[i] = new(word)
		Fill(words[i][:], i)
	}
	chunks := make([]*chunk, job.CountItems(380000))
	for i := range chunks {
		chunks[i] = newChunk(job, &words, i)
	}
	for step := job.CountSteps(6000); step > 0; step-- {
		i := job.Random(len(chunks))
		old := chunks[i]
		checksum = Mix(checksum, SumEnds(old.buffer)+SumEnds(old.index[len(old.index)-1][:]))
		chunks[i] = newChunk(job, &words, step)
	}
	return checksum
}

func init() { Add("arrays", arrays) }
