/* mcentral: the unowned spans with free blocks, for one shard and size class. mcaches acquire and
 * release whole spans. */
#pragma once

#include "alloc/malloc/mspan.h"

/* A span for the caller to own, with at least one free block. nullptr if memory is exhausted. */
[[nodiscard]] struct mspan *mcentral_acquire(unsigned shard, unsigned size_class,
                                             unsigned acquired_span_count);
void mcentral_release(struct mspan *span);

struct free_summary {
    unsigned spans; /* the number of runs of consecutive blocks in one span */
    bool has_emptied_span;
};

/* Frees small blocks to their spans, from any thread. Aborts if one is already free, or is not the
 * start of a block. */
struct free_summary mcentral_free(void *const *blocks, size_t count);

void mcentral_check(void);
