package main

import . "dusk/bench/workload"

type persistentMap struct {
	left, right *persistentMap
	key         int
	value       uint64
}

func buildMap(low, high int) *persistentMap {
	if low == high {
		return nil
	}
	key := (low + high) / 2
	return &persistentMap{buildMap(low, key), buildMap(key+1, high), key, uint64(key)}
}

func (m *persistentMap) update(key int, value uint64) *persistentMap {
	switch {
	case m == nil:
		return &persistentMap{nil, nil, key, value}
	case key == m.key:
		return &persistentMap{m.left, m.right, key, value}
	case key < m.key:
		return &persistentMap{m.left.update(key, value), m.right, m.key, m.value}
	default:
		return &persistentMap{m.left, m.right.update(key, value), m.key, m.value}
	}
}

func (m *persistentMap) get(key int) uint64 {
	for m != nil {
		switch {
		case key == m.key:
			return m.value
		case key < m.key:
			m = m.left
		default:
			m = m.right
		}
	}
	return 0
}

func persistent(job *Job) (checksum uint64) {
	count := job.CountItems(32)
	var versions [64]*persistentMap
	m := buildMap(0, count)
	for step := job.CountSteps(300000); step > 0; step-- {
		key := job.Random(count)
		checksum = Mix(checksum, versions[step%len(versions)].get(key))
		m = m.update(key, uint64(step))
		versions[step%len(versions)] = m
	}
	return checksum
}

func init() { Add("persistent", persistent) }
