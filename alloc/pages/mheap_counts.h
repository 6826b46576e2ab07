/* The page heap's lock and counters, which its arenas and its huge blocks share. */
#pragma once

#include "base/lock.h"

enum page_use {
    PAGES_DENSE = 1,      /* will be written completely, so huge pages waste nothing */
    PAGES_COLLECTED = 2,  /* for the collector, which sets its own retention */
    PAGES_SPARSE = 4,     /* may stay untouched, so it never gets huge pages */
    PAGES_ONLY_DIRTY = 8, /* fail instead of allocating pages that would fault */
};

struct page_run {
    uintptr_t start;
    size_t dirty_start_offset, dirty_end_offset; /* every byte outside them is zero */
};

/* Written under mheap_lock, and read without it. */
struct mheap_counts {
    AO_t mapped_bytes;    /* in use, retained, released or never touched */
    AO_t in_use_bytes;    /* allocated runs */
    AO_t collected_bytes; /* the part of in_use_bytes that is PAGES_COLLECTED */
    AO_t retained_bytes;  /* dirty pages */
    AO_t peak_bytes;      /* of in_use_bytes */

    /* The inputs of the scavenger's policy. */
    AO_t recently_released_bytes;
    AO_t retention_budget_bytes; /* grows as malloc refaults recently released pages */
    size_t min_retained_bytes, max_retained_bytes; /* since the last decay */
};

extern struct mheap_counts mheap_counts;
extern struct lock mheap_lock;

/* How far in_use_bytes is below GOMEMLIMIT and heap_limit. */
size_t mheap_get_headroom_bytes(void);

static inline size_t mheap_get_manual_bytes(void) {
    return saturating_sub(AO_load(&mheap_counts.in_use_bytes),
                          AO_load(&mheap_counts.collected_bytes));
}

static inline size_t mheap_get_resident_bytes(void) {
    return AO_load(&mheap_counts.in_use_bytes) + AO_load(&mheap_counts.retained_bytes);
}

static inline void mheap_count(AO_t *counter, size_t added, size_t removed) {
    AO_store(counter, AO_load(counter) + added - removed);
}

static inline void mheap_count_use(unsigned use, size_t added, size_t removed) {
    mheap_count(&mheap_counts.in_use_bytes, added, removed);
    if (use & PAGES_COLLECTED)
        mheap_count(&mheap_counts.collected_bytes, added, removed);
}

static inline void mheap_count_retained(size_t added, size_t removed) {
    mheap_count(&mheap_counts.retained_bytes, added, removed);
    mheap_counts.min_retained_bytes =
        min_size(mheap_counts.min_retained_bytes, mheap_counts.retained_bytes);
    mheap_counts.max_retained_bytes =
        max_size(mheap_counts.max_retained_bytes, mheap_counts.retained_bytes);
}

static inline void mheap_count_refaults(unsigned use, size_t size) {
    size_t refaulted_bytes =
        use & PAGES_COLLECTED ? 0 : min_size(size, mheap_counts.recently_released_bytes);
    mheap_count(&mheap_counts.recently_released_bytes, 0, refaulted_bytes);
    mheap_count(&mheap_counts.retention_budget_bytes, refaulted_bytes, 0);
}
