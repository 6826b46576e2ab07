/* Allocation sites: call stacks, with their allocation totals as estimated from samples.
 *
 * Each thread counts bytes down to its next sample. The intervals are random, from 0.5 to 1.5 times
 * the mean, and a sample represents the mean. An allocation of at least half the mean is always
 * sampled, and represents its own size. */
#pragma once

#include "alloc/malloc/malloc_options.h"
#include "base/trace/symbolizer.h"

enum site_kind { SITE_MANUAL, SITE_COLLECTED };

/* In the order of pprof's heap profiles. Object counts are multiplied by SITE_OBJECT_SCALE. */
enum {
    SITE_TOTAL_OBJECTS,
    SITE_TOTAL_BYTES,
    SITE_LIVE_OBJECTS,
    SITE_LIVE_BYTES,
    SITE_COUNTER_COUNT
};
enum { SITE_OBJECT_SCALE = 256, MAX_SITE_DEPTH = 48 };

/* Never freed. counters is atomic, and the other fields are constant. */
struct allocation_site {
    struct allocation_site *next_in_bucket;
    enum site_kind kind;
    unsigned depth;
    AO_t counters[SITE_COUNTER_COUNT];
    uintptr_t frames[]; /* each is inside a call, innermost first */
};

static inline bool sites_are_profiled(void) {
    return UNLIKELY(option_get(&option_heap_profile));
}

/* While it is set, the thread's allocations are not sampled. */
extern THREAD_LOCAL bool sites_are_suppressed;

/* The mean bytes between samples. */
size_t sites_get_interval_bytes(enum site_kind kind);

/* Counts bytes of allocations of one size. Returns the index of the first sampled one, and counts
 * none after it; or SIZE_MAX if there is none. */
size_t sites_find_next_sample(enum site_kind kind, size_t size, size_t bytes);

/* Counts a sample, with the caller's stack above min_stack_address. Returns nullptr if memory is
 * exhausted or sites_are_suppressed is set. It takes only the metadata lock. */
struct allocation_site *sites_add_sample(enum site_kind kind, size_t size,
                                         uintptr_t min_stack_address);
void sites_remove_sample(struct allocation_site *site, size_t size);

/* Sites that are added concurrently may be omitted. */
void sites_for_each(void (*visit)(const struct allocation_site *site, void *argument),
                    void *argument);

/* The number of innermost frames that belong to the allocator. */
size_t site_count_allocator_frames(const struct allocation_site *site,
                                   struct symbol_cache **symbolizer);
