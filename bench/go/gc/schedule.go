package main

import (
	"bufio"
	"cmp"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	. "dusk/bench/workload"
)

const (
	scheduleSeconds = 3
	minGap          = 5 * time.Microsecond
)

type period struct{ start, end time.Duration }

// A threadLog records the events of one job.
type threadLog struct {
	job            *Job
	start          time.Duration
	interval       float64
	requests, gaps []period
}

var (
	started  = time.Now() // just after the zero of gctrace's clock
	startCPU time.Duration
	record   struct {
		sync.Mutex
		*bufio.Writer
	}
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func park(count int) int {
	var running sync.WaitGroup
	idleChannel := make(chan struct{})
	running.Add(count)
	for range count {
		go func() {
			running.Done()
			<-idleChannel
		}()
	}
	running.Wait()
	return count
}

func (l *threadLog) due(request int) time.Duration {
	return l.start + time.Duration(float64(request*l.job.Threads+l.job.Thread+1)*l.interval)
}

func (l *threadLog) waitUntil(last, due time.Duration) time.Duration {
	for {
		now := time.Since(started)
		if now-last >= minGap {
			l.gaps = append(l.gaps, period{last, now})
		}
		if now >= due {
			return now
		}
		last = now
	}
}

// writeLine does not allocate, which would add cycles and RSS. Flush reports its errors.
func writeLine(name string, times ...time.Duration) {
	line := append(record.AvailableBuffer(), name...)
	for _, value := range times {
		line = strconv.AppendInt(append(line, ' '), int64(value), 10)
	}
	record.Write(append(line, '\n'))
}

func (l *threadLog) write() {
	record.Lock()
	defer record.Unlock()
	writeLine("thread", l.start)
	for i, request := range l.requests {
		writeLine("request", l.due(i), request.start, request.end)
	}
	for _, gap := range l.gaps {
		writeLine("gap", gap.start, gap.end)
	}
	check(record.Flush())
}

func runSchedule(job *Job, serve func(request int) uint64) (checksum uint64) {
	rate := GetSetting("BENCH_RATE")
	if rate <= 0 {
		log.Fatal("BENCH_RATE must be above 0")
	}
	l := threadLog{job: job, interval: 1e9 / float64(rate)}
	l.requests = slices.Repeat([]period{{-1, -1}}, job.CountSteps(scheduleSeconds*rate))
	if job.WaitForBarrier() {
		file := Must(os.Create(cmp.Or(os.Getenv("BENCH_RECORD"), os.DevNull)))
		record.Writer = bufio.NewWriterSize(file, 1<<16)
		fmt.Println("parked", park(GetSetting("BENCH_PARKED")))
		runtime.GC()
		ResetCycleCount()
		startCPU = cpuTime()
	}
	job.WaitForBarrier()

	l.start = time.Since(started)
	now := l.start
	for i := range l.requests {
		start := l.waitUntil(now, l.due(i))
		checksum = Mix(checksum, serve(i))
		now = time.Since(started)
		l.requests[i] = period{start, now}
	}

	if job.WaitForBarrier() {
		writeLine("cpu", cpuTime()-startCPU)
	}
	job.WaitForBarrier()
	runtime.KeepAlive(serve)
	l.write()
	return checksum
}
