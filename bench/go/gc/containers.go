package main

import (
	"fmt"
	"time"

	. "dusk/bench/workload"
)

// The first size keys are in the map, and the next size are not.
type fixture[K comparable, V any] struct {
	job          *Job
	size, rounds int
	keys         []K
}

func newFixture[K comparable, V any](job *Job, size int, key func(uint64) K) *fixture[K, V] {
	size = min(size, job.CountSteps(10000000))
	t := &fixture[K, V]{job, size, job.CountSteps(3000000)/size + 1, make([]K, 2*size)}
	for i := range t.keys {
		t.keys[i] = key(uint64(i) * 0x9e3779b97f4a7c15)
	}
	return t
}

func (t *fixture[K, V]) printMetric(name string, elapsed time.Duration, count int) {
	if t.job.Thread == 0 {
		fmt.Printf("%s %.3f\n", name, float64(elapsed)/float64(count))
	}
}

// Each closure is a whole loop over concrete types, which avoids an indirect call per operation.
type loops[K comparable, V any] struct {
	appendAll func() int
	fill      func(m map[K]V, from, to int)
	lookUp    func(m map[K]V, keys []K) uint64
}

func (t *fixture[K, V]) timeAppends(l loops[K, V]) (checksum uint64) {
	start := time.Now()
	for range t.rounds {
		checksum += uint64(l.appendAll())
	}
	t.printMetric("append", time.Since(start), t.rounds*t.size)
	integerSink, pointerSink, stringSink = nil, nil, nil
	return checksum
}

func (t *fixture[K, V]) timeWrites(l loops[K, V]) (checksum uint64) {
	maps := make([]map[K]V, (1000+t.size-1)/t.size)
	var insertTime, deleteTime time.Duration
	done := 0
	for ; done < t.rounds; done += len(maps) {
		start := time.Now()
		for index := range maps {
			maps[index] = map[K]V{}
			l.fill(maps[index], 0, t.size)
			checksum += uint64(len(maps[index]))
		}
		middle := time.Now()
		for _, m := range maps {
			for _, key := range t.keys[:t.size] {
				delete(m, key)
			}
			checksum = Mix(checksum, uint64(len(m)))
		}
		insertTime += middle.Sub(start)
		deleteTime += time.Since(middle)
	}
	t.printMetric("insert", insertTime, done*t.size)
	t.printMetric("delete", deleteTime, done*t.size)
	return checksum
}

func (t *fixture[K, V]) timeReads(l loops[K, V]) (checksum uint64) {
	m := map[K]V{}
	var maxTime, last time.Duration
	start := time.Now()
	for i := range t.size {
		l.fill(m, i, i+1)
		now := time.Since(start)
		maxTime, last = max(maxTime, now-last), now
	}
	t.printMetric("max", maxTime, 1)
	for i := t.size; i > 1; i-- {
		other := t.job.Random(i)
		t.keys[other], t.keys[i-1] = t.keys[i-1], t.keys[other]
	}
	for half, name := range []string{"hit", "miss"} {
		var sum uint64
		start = time.Now()
		for range t.rounds {
			sum += l.lookUp(m, t.keys[half*t.size:][:t.size])
		}
		t.printMetric(name, time.Since(start), t.rounds*t.size)
		checksum = Mix(checksum, sum)
	}
	return checksum
}

func (t *fixture[K, V]) run(l loops[K, V]) uint64 {
	return Mix(Mix(t.timeAppends(l), t.timeWrites(l)), t.timeReads(l))
}

var (
	integerSink []uint64
	pointerSink []*uint64
	stringSink  []string
)

func sumValues[K comparable](m map[K]uint64, keys []K) (sum uint64) {
	for _, key := range keys {
		sum += m[key]
	}
	return sum
}

func (t *fixture[K, V]) fillWithIndexes(m map[K]uint64, from, to int) {
	for i := from; i < to; i++ {
		m[t.keys[i]] = uint64(i)
	}
}

func identity(number uint64) uint64 { return number }

func integerContainers(job *Job, size int) uint64 {
	t := newFixture[uint64, uint64](job, size, identity)
	return t.run(loops[uint64, uint64]{
		appendAll: func() int {
			var slice []uint64
			for i := range uint64(t.size) {
				slice = append(slice, i)
			}
			integerSink = slice
			return len(slice)
		},
		fill:   t.fillWithIndexes,
		lookUp: sumValues[uint64],
	})
}

func pointerContainers(job *Job, size int) uint64 {
	t := newFixture[uint64, *uint64](job, size, identity)
	target := new(uint64(1))
	return t.run(loops[uint64, *uint64]{
		appendAll: func() int {
			var slice []*uint64
			for range t.size {
				slice = append(slice, target)
			}
			pointerSink = slice
			return len(slice)
		},
		fill: func(m map[uint64]*uint64, from, to int) {
			for _, key := range t.keys[from:to] {
				m[key] = target
			}
		},
		lookUp: func(m map[uint64]*uint64, keys []uint64) (sum uint64) {
			for _, key := range keys {
				if value := m[key]; value != nil {
					sum += *value
				}
			}
			return sum
		},
	})
}

func stringContainers(job *Job, size int) uint64 {
	t := newFixture[string, uint64](job, size, func(n uint64) string { return fmt.Sprint("user:", n>>32) })
	return t.run(loops[string, uint64]{
		appendAll: func() int {
			var slice []string
			for _, key := range t.keys[:t.size] {
				slice = append(slice, key)
			}
			stringSink = slice
			return len(slice)
		},
		fill:   t.fillWithIndexes,
		lookUp: sumValues[string],
	})
}

func init() {
	add := func(prefix string, run func(*Job, int) uint64, sizes map[string]int) {
		for name, size := range sizes {
			Add(prefix+name, func(job *Job) uint64 { return run(job, size) })
		}
	}
	add("int-", integerContainers, map[string]int{"10": 10, "1k": 1e3, "100k": 1e5, "10m": 1e7})
	add("ptr-", pointerContainers, map[string]int{"10": 10, "1k": 1e3, "1m": 1e6})
	add("str-", stringContainers, map[string]int{"10": 10, "1k": 1e3, "1m": 1e6})
}
