package main

import (
	"fmt"
	"strings"

	. "dusk/bench/workload"
)

// A value is 8 bytes larger than the C struct, whose number field also holds the text's length.
type value struct {
	next, first *value
	text        string
	number      uint64
}

func generateDocument(job *Job) string {
	const letters = "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz"
	records := make([]string, 100)
	for i := range records {
		length := job.RandomSize(4, 3)
		records[i] = fmt.Sprintf(
			`{"id":%d,"name":"%s","tags":["new","sale"],"place":{"x":%d,"y":%d}}`,
			i, letters[:length], job.Random(100000), length)
	}
	return "[" + strings.Join(records, ",") + "]"
}

func parse(input string) (v *value, rest string) {
	v = &value{}
	switch input[0] {
	case '"':
		end := 1 + strings.IndexByte(input[1:], '"')
		v.text = strings.Clone(input[1:end])
		return v, input[end+1:]
	case '[', '{':
		for tail := &v.first; input[0] != ']' && input[0] != '}'; tail = &(*tail).next {
			*tail, input = parse(input[1:])
		}
		return v, input[1:]
	}
	for ; input[0] >= '0' && input[0] <= '9'; input = input[1:] {
		v.number = v.number*10 + uint64(input[0]-'0')
	}
	return v, input
}

func (v *value) digest(checksum uint64) uint64 {
	for ; v != nil; v = v.next {
		number := v.number
		if v.text != "" {
			number = uint64(len(v.text)) + uint64(v.text[len(v.text)-1])
		}
		checksum = v.first.digest(Mix(checksum, number))
	}
	return checksum
}

func parseAndDrop(job *Job) (checksum uint64) {
	document := generateDocument(job)
	retained := make([]*value, job.CountItems(62000))
	for i := range retained {
		retained[i], _ = parse(document)
	}
	for step := job.CountSteps(7000); step > 0; step-- {
		tree, _ := parse(document)
		checksum = tree.digest(checksum)
		if step%16 == 0 {
			checksum = retained[step/16%len(retained)].digest(checksum)
			retained[step/16%len(retained)] = tree
		}
	}
	return checksum
}

func init() { Add("parse", parseAndDrop) }
