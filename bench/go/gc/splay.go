package main

import . "dusk/bench/workload"

const (
	splayKeys    = 1 << 30
	splayPayload = 208
)

type splayNode struct {
	child   [2]*splayNode
	payload *[splayPayload]byte
	key     int
}

func (n *splayNode) side(key int) int {
	if key > n.key {
		return 1
	}
	return 0
}

func (n *splayNode) splay(key int) *splayNode {
	var header splayNode
	last := [2]*splayNode{&header, &header}
	for key != n.key {
		side := n.side(key)
		next := n.child[side]
		if next != nil && key != next.key && next.side(key) == side {
			n.child[side] = next.child[1-side]
			next.child[1-side] = n
			n = next
			next = n.child[side]
		}
		if next == nil {
			break
		}
		last[side].child[side] = n
		last[side] = n
		n = next
	}
	for side := range last {
		last[side].child[side] = n.child[1-side]
		n.child[1-side] = header.child[side]
	}
	return n
}

func (n *splayNode) insert(key int) *splayNode {
	node := &splayNode{key: key, payload: new([splayPayload]byte)}
	Fill(node.payload[:], key)
	if n != nil {
		n = n.splay(key)
		side := n.side(key)
		node.child[side], node.child[1-side], n.child[side] = n.child[side], n, nil
	}
	return node
}

func (n *splayNode) removeRoot() *splayNode {
	if n.child[0] == nil {
		return n.child[1]
	}
	maximum := n.child[0].splay(splayKeys)
	maximum.child[1] = n.child[1]
	return maximum
}

func splayTree(job *Job) (checksum uint64) {
	root := (*splayNode)(nil).insert(0)
	for range job.CountItems(32 + splayPayload) {
		root = root.insert(job.Random(splayKeys))
	}
	for range job.CountSteps(600000) {
		root = root.insert(job.Random(splayKeys))
		root = root.splay(job.Random(splayKeys))
		checksum = Mix(checksum, uint64(root.key)+SumEnds(root.payload[:]))
		root = root.removeRoot()
	}
	return checksum
}

func init() { Add("splay", splayTree) }
