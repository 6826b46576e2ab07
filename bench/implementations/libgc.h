/* Boehm's collector, adapted to dusk's API. */
#pragma once

#define GC_THREADS
#include <gc.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "bench/implementations/unbarriered_stores.h"

#define DUSK_NEW(type) ((type##_object *)GC_MALLOC(sizeof(type##_object)))
#define DUSK_NEW_REFS(T, count) ((T *const *)GC_MALLOC((count) * sizeof(T *)))
#define dusk_new_bytes GC_MALLOC_ATOMIC
#define dusk_collect GC_gcollect
#define DISCARD(object) ((void)(object))
#define IMPLEMENTATION_COLLECTS 1

#define IMPLEMENTATION_MODES "stopped"
#define implementation_park(count, private_stacks) ((size_t)0)

/* Prints the lines that cli/bench/peer_log.c parses. libgc holds its lock during this callback;
 * GC_get_heap_size and GC_get_free_bytes do not acquire it. */
static inline void log_event(GC_EventType event) {
    static uint64_t stop_time_ns;
    if (event == GC_EVENT_PRE_STOP_WORLD)
        stop_time_ns = clock_now_ns();
    if (event == GC_EVENT_POST_START_WORLD)
        fprintf(stderr, "stopped %" PRIu64 " %" PRIu64 "\n", stop_time_ns, clock_now_ns());
    if (event == GC_EVENT_START || event == GC_EVENT_END)
        fprintf(stderr, "heap %" PRIu64 " %zu\n", clock_now_ns(),
                GC_get_heap_size() - GC_get_free_bytes());
}

/* libgc has no GOGC. A free-space divisor of 2 approximates GOGC=100 for objects with pointers,
 * but pointer-free bytes count one eighth, so the minimum allocation between cycles is also set. */
static inline void implementation_start(size_t live_bytes) {
    size_t percent = strtoul(getenv("BENCH_GOGC") ?: "100", nullptr, 10); /* 0 for "off" */
    GC_set_all_interior_pointers(0); /* otherwise each object is padded by a byte */
    GC_set_free_space_divisor(percent && percent < 200 ? 200 / percent : 1);
    GC_set_min_bytes_allocd(live_bytes * percent / 100 + 1);
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_expand_hp(4 << 20); /* Go's and dusk's smallest heap */
    GC_start_mark_threads();
    if (!percent)
        GC_disable();
    if (getenv("BENCH_RECORD"))
        GC_set_on_collection_event(log_event);
}

static inline uint64_t implementation_count_cycles(uint64_t by_mode[]) {
    return *by_mode = GC_get_gc_no();
}
