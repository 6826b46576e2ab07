/* The description of one cycle, for the statistics and the trace. */
#pragma once

#include "gc/mark/mark_queue.h"
#include "gc/pacer/pacer.h"
#include "gc/policy.h"
#include "gc/roots/snapshot.h"

struct cycle_record {
    uint64_t number;
    bool is_forced;
    enum marking_mode mode;
    struct cycle_plan plan;
    uint64_t start_ns, end_ns;
    uint64_t first_pause_ns;
    uint64_t last_pause_ns; /* the sum over every attempt at mark termination */
    size_t start_heap_bytes, end_heap_bytes, marked_bytes;
    struct root_sizes roots;
    struct mark_totals totals;
};
