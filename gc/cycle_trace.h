/* Cycles, pauses and the heap's size, for trace=FILE. */
#pragma once

#include "gc/cycle_record.h"

/* Under the world lock, just after each has ended. */
void cycle_trace_emit_pause(uint64_t duration_ns);
void cycle_trace_emit_cycle(const struct cycle_record *record);

/* As trigger_counters.total_bytes grows. It emits at most one sample in each millisecond. */
void cycle_trace_sample_heap(size_t total_bytes, uint64_t now_ns);
