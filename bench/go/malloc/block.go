package main

func newBlock(size, tag int) []byte {
	bytes := make([]byte, size)
	bytes[0] = byte(tag)
	bytes[size-1] = byte(tag >> 8)
	return bytes
}
