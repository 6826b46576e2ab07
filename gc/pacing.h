/* The step of the allocation slow path that reports a thread's allocation, starts and ends cycles
 * when they are due, and runs the assists. */
#pragma once

#include "gc/heap/mutator.h"
#include "gc/pacer/assist.h"

static inline bool pacing_is_due(const struct mutator *self, size_t upcoming_bytes) {
    return self->unreported_bytes + upcoming_bytes >= ASSIST_INTERVAL_BYTES;
}

/* `upcoming_bytes` is the size of a large object that the caller is about to allocate. The caller
 * holds no lock, and has set its entry_stack_pointer. */
void pacing_run_step(struct mutator *self, size_t upcoming_bytes);
