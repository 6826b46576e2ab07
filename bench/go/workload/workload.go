// Package workload is the Go port of workload.h and workload.c.
package workload

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
)

// A Job is one goroutine's share of a workload.
type Job struct {
	Thread, Threads int
	scale           float64
	liveBytes       int
	random          uint64
	_               [128]byte // padding against false sharing
}

var workloads = map[string]func(*Job) uint64{}

// Add registers a workload, which returns a checksum.
func Add(name string, run func(*Job) uint64) { workloads[name] = run }

// CountSteps returns this job's share of total steps, multiplied by the scale.
func (j *Job) CountSteps(total int) int { return int(float64(total)*j.scale)/j.Threads + 1 }

// CountItems returns the number of size-byte items in this job's share of the live heap.
func (j *Job) CountItems(size int) int { return max(1, j.liveBytes/j.Threads/size) }

// LiveBytes returns the size of the live heap over all jobs.
func (j *Job) LiveBytes() int { return j.liveBytes }

// Random returns a uniform value in [0, limit).
func (j *Job) Random(limit int) int {
	j.random = j.random*6364136223846793005 + 1442695040888963407
	return int((j.random >> 32) * uint64(limit) >> 32)
}

// RandomSize returns a size in [minSize, minSize<<octaves), with a uniformly distributed octave.
func (j *Job) RandomSize(minSize, octaves int) int {
	low := minSize << uint(j.Random(octaves))
	return low + int(j.random>>28)&(low-1)
}

// Mix folds a value into a checksum.
func Mix(checksum, value uint64) uint64 { return checksum*1000003 + value }

// NewText returns a string of size bytes, each equal to tag modulo 8, for size <= 2 KiB. Go has
// no memset, so the string is cloned from a pattern, which also avoids zeroing it.
func NewText(size, tag int) string {
	return strings.Clone(patterns[tag&7][:size])
}

// Fill writes the same pattern into an existing slice.
func Fill(bytes []byte, tag int) { copy(bytes, patterns[tag&7]) }

var patterns [8]string

// SumEnds returns the sum of the first and the last byte.
func SumEnds[T string | []byte](bytes T) uint64 {
	return uint64(bytes[0]) + uint64(bytes[len(bytes)-1])
}

var barrier struct {
	sync.Mutex
	arrived  int
	released chan struct{}
}

// WaitForBarrier blocks until every job has called it, and returns true for exactly one job.
func (j *Job) WaitForBarrier() bool {
	barrier.Lock()
	if barrier.arrived == 0 {
		barrier.released = make(chan struct{})
	}
	barrier.arrived = (barrier.arrived + 1) % j.Threads
	last, released := barrier.arrived == 0, barrier.released
	barrier.Unlock()
	if last {
		close(released)
	}
	<-released
	return last
}

var baselineCycles uint64

func countCycles() uint64 {
	samples := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// ResetCycleCount excludes the cycles completed so far from the reported count.
func ResetCycleCount() { baselineCycles = countCycles() }

// GetSetting returns the integer value of an environment variable, or 0 if it is unset.
func GetSetting(name string) int { return Must(strconv.Atoi(cmp.Or(os.Getenv(name), "0"))) }

// Must returns value, or exits if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Main runs the workload that the command line names.
func Main() {
	if len(os.Args) != 5 || workloads[os.Args[1]] == nil {
		log.Fatal("expected WORKLOAD SCALE THREADS LIVE_MIB")
	}
	for value := range patterns {
		patterns[value] = strings.Repeat(string(rune(value)), 2048)
	}
	scale := Must(strconv.ParseFloat(os.Args[2], 64))
	threads := Must(strconv.Atoi(os.Args[3]))
	liveBytes := Must(strconv.Atoi(os.Args[4])) << 20

	checksums := make([]uint64, threads)
	var group sync.WaitGroup
	for i := range threads {
		job := &Job{Thread: i, Threads: threads, scale: scale, liveBytes: liveBytes}
		job.random = uint64(i+1) * 0x9e3779b97f4a7c15
		group.Go(func() { checksums[i] = workloads[os.Args[1]](job) })
	}
	group.Wait()
	var checksum uint64
	for _, value := range checksums {
		checksum = Mix(checksum, value)
	}
	mode := "concurrent"
	if debug := os.Getenv("GODEBUG"); strings.Contains(debug, "gcstoptheworld=1") ||
		strings.Contains(debug, "gcstoptheworld=2") {
		mode = "stopped"
	}
	fmt.Printf("checksum %d\ncycles %d\nmode %[2]d %s\n", checksum, countCycles()-baselineCycles, mode)
}
