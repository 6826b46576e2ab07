/* dusk's collector. Collector workloads use its API plus DISCARD, which marks an object as dead.
 * They never read a pointer-free block before writing it, and store no interior pointer in the
 * heap. */
#pragma once

#include <dusk.h>

#include "bench/implementations/parking.h"

#define DISCARD(object) ((void)(object))
#define IMPLEMENTATION_COLLECTS 1

static inline void implementation_start(size_t) {
}

/* Each cycle has exactly one of the first five modes, and may also be minor. */
#define IMPLEMENTATION_MODES "hybrid", "deletion", "insertion", "tracked", "stopped", "minor"

static inline uint64_t implementation_count_cycles(uint64_t by_mode[]) {
    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    *by_mode++ =
        stats.cycles - stats.deletion_cycles - stats.incremental_cycles - stats.stopped_cycles;
    *by_mode++ = stats.deletion_cycles;
    *by_mode++ = stats.incremental_cycles - stats.tracked_cycles;
    *by_mode++ = stats.tracked_cycles;
    *by_mode++ = stats.stopped_cycles;
    *by_mode = stats.minor_cycles;
    return stats.cycles;
}
