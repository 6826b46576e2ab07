/* Uncollectable blocks are ordinary blocks in a table of roots. */
#pragma once

#include <dusk/trace.h>

#include "base/atomic.h"

/* The number of blocks with each hash. It is written under the lock. A thread that owns a block may
 * read that block's count without the lock, since the count cannot fall to 0 meanwhile. */
constexpr unsigned UNCOLLECTABLE_HASH_BITS = 12;
extern volatile unsigned uncollectable_counts[1 << UNCOLLECTABLE_HASH_BITS];

static inline volatile unsigned *uncollectable_get_count(const void *block) {
    return &uncollectable_counts[(uintptr_t)block * 0x9e3779b97f4a7c15 >>
                                 (64 - UNCOLLECTABLE_HASH_BITS)];
}

static inline bool uncollectable_may_contain(const void *block) {
    return AO_int_load(uncollectable_get_count(block));
}

/* The size of all these blocks. */
DUSK_API size_t GC_non_gc_bytes;

/* Returns false if memory is exhausted. */
[[nodiscard]] bool uncollectable_add(const void *block);

bool uncollectable_contains(const void *block);

/* Does nothing if `block` is not in the table. */
void uncollectable_remove(const void *block);

void uncollectable_report_roots(dusk_tracer *tracer);
