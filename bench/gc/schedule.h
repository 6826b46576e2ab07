/* Requests that are due on a fixed schedule, for 3 s at scale 1. Environment variables set:
 *
 *     BENCH_RATE     requests a second, over all threads
 *     BENCH_PARKED   goroutines parked during the run
 *     BENCH_PRIVATE  1 if their stacks are private
 *     BENCH_RECORD   the event log, in the format of cli/bench/schedule_record.h
 *
 * A thread spins until its next request, because waking from a sleep takes longer than the pauses
 * being measured. */
#pragma once

#include "bench/workload.h"

struct table {
    const void *rows;
    size_t count;
};

/* Every thread must call it, with its share of the live heap. Returns the checksum of the
 * requests. */
uint64_t schedule_run(struct job *job, struct table table,
                      uint64_t (*serve)(struct job *job, struct table table, size_t request));
