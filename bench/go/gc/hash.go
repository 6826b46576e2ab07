package main

import . "dusk/bench/workload"

type link struct {
	next       *link
	key, count uint64
}

// A hashTable replaces Go's map, so that this port and the C workload differ only in their
// collectors.
type hashTable struct {
	buckets []*link
	used    int
}

func (t *hashTable) bucket(key uint64) **link { return &t.buckets[key&uint64(len(t.buckets)-1)] }

func (t *hashTable) insertLink(l *link) {
	bucket := t.bucket(l.key)
	l.next, *bucket = *bucket, l
}

func (t *hashTable) grow() {
	old := t.buckets
	t.buckets = make([]*link, max(8, 2*len(old)))
	for _, l := range old {
		for l != nil {
			next := l.next
			t.insertLink(l)
			l = next
		}
	}
}

func (t *hashTable) countKey(key uint64) uint64 {
	if t.used == len(t.buckets) {
		t.grow()
	}
	l := *t.bucket(key)
	for l != nil && l.key != key {
		l = l.next
	}
	if l == nil {
		l = &link{key: key}
		t.insertLink(l)
		t.used++
	}
	l.count++
	return l.count + uint64(t.used)
}

func hash(job *Job) (checksum uint64) {
	targetCount, keys := job.CountItems(24+12), job.CountSteps(2500000)
	for added := 0; added < keys; added += targetCount {
		var table hashTable
		for table.used < targetCount {
			checksum = Mix(checksum, table.countKey(uint64(job.Random(1<<32-1))))
		}
	}
	return checksum
}

func init() { Add("hash", hash) }
