/* Unused spans: a descriptor and its pages, with no entry in the arena tables.
 *
 * Each shard caches those of up to 4 MiB by size, so that most spans are created and destroyed
 * without mheap_lock. A cache's budget grows with its misses. It is drained before the heap faults
 * in new pages, and by each decay pass. */
#pragma once

#include "alloc/malloc/mspan.h"
#include "alloc/pages/mheap.h"

/* A span of at least size bytes, which is a multiple of PAGE_BYTES. A PAGES_DENSE span of up to 128
 * KiB has exactly that size. nullptr if memory is exhausted. */
[[nodiscard]] struct mspan *span_cache_get(unsigned shard, size_t size, size_t alignment,
                                           unsigned use, struct page_run *run);

/* Caches the span in its original shard, so that a producer reuses what a consumer frees. */
void span_cache_put(struct mspan *span);

/* Frees every cached span to the page heap. */
void span_cache_drain_all(void);

size_t span_cache_count_bytes(void);
void span_cache_check(void);
