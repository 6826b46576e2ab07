package main

import . "dusk/bench/workload"

func newBoxes(count int) []*uint64 {
	boxes := make([]*uint64, count)
	for i := range boxes {
		boxes[i] = new(uint64(i))
	}
	return boxes
}

func tiny(job *Job) (checksum uint64) {
	const registerCount = 16
	retained, registers := newBoxes(job.CountItems(24)), newBoxes(registerCount)
	oldest := 0
	for step := uint64(job.CountSteps(40000000)); step > 0; step-- {
		sum := new(*registers[(step+5)%registerCount] + step)
		registers[step%registerCount] = sum
		if step%8 == 0 {
			checksum = Mix(checksum, *retained[oldest]+*sum)
			retained[oldest] = sum
			if oldest++; oldest == len(retained) {
				oldest = 0
			}
		}
	}
	return checksum
}

func init() { Add("tiny", tiny) }
