/* mcache: a thread's cache of small blocks, and the fast paths of malloc and free.
 *
 * Each size class has a bin, a bounded stack of pointers. malloc pops and free pushes, whichever
 * thread allocated the block, so a freed block is reused while it is in the CPU cache. An empty bin
 * is refilled from the one span that the mcache owns for the class, and a full one returns blocks
 * to their spans. A sleeping thread retains only its bins and those spans. */
#pragma once

#include <pthread.h>

#include "alloc/malloc/mspan.h"
#include "base/fork.h"

/* The state of a bin that only the slow paths use. */
struct bin_state {
    struct mspan *span; /* owned */
    void **bottom;      /* once the bin has storage */
    uint8_t acquired_span_count;
    uint8_t bypass_count; /* how many more frees bypass the bin */
    bool has_overflowed;  /* since the last refill */
};

struct mcache {
    /* A bin grows downwards, from a nullptr sentinel at bottom to limit. A closed bin is both empty
     * and full. The bin of class 0 is always closed. These fields and those down to bins belong to
     * the mcache's thread. */
    void *head[CLASS_COUNT]; /* the block in the top slot */
    void **top[CLASS_COUNT];
    void **limit[CLASS_COUNT];

    /* The last push's store into its slot, which the next push or slow path performs. Its address
     * depends on a load, and the CPU delays later loads from any bin until that address is known;
     * by the next call it is. A pop does not need the store, because it reads only slots below the
     * head. */
    void **deferred_slot;
    void *deferred_block;

    bool is_checked; /* all bins are closed, so that every call takes a slow path */

    bool internal;
    unsigned slow_call_count;
    size_t flush_epoch;   /* mcache_flush_epoch at the last flush */
    size_t extra_bytes;   /* of capacity, beyond BASE_BIN_BYTES for each bin */
    size_t drained_bytes; /* overflowed since the last refill of any bin */
    size_t used_storage_words;
    size_t trim_interval_bytes; /* of drained_bytes */
    struct mspan *last_large;   /* freed, and marked free in its bitmap */
    struct bin_state bins[CLASS_COUNT];

    /* Owned by thread_cache_get.c, under its lock. */
    struct mcache *next, *previous;
    pthread_mutex_t liveness_mutex;

    void *storage[];
};

/* Initially mcache_closed, whose bins are all closed, so the fast paths need no null check. */
extern THREAD_LOCAL struct mcache *mcache_current PRIVATE_EXPORT(mcache_current);
extern const struct mcache mcache_closed;

/* Atomic; each decay pass increments it. An mcache flushes itself when it sees a new value. */
extern AO_t mcache_flush_epoch;

/* Returns nullptr if the bin is empty. */
static inline void *bin_pop(struct mcache *cache, size_t size_class) {
    void *block = cache->head[size_class];
    if (LIKELY(block)) {
        void **top = cache->top[size_class] + 1;
        cache->head[size_class] = *top;
        cache->top[size_class] = top;
    }
    return block;
}

/* Returns false if the bin is full, or if block is already its head. */
static inline bool bin_push(struct mcache *cache, size_t size_class, void *block) {
    void **top = cache->top[size_class];
    if (UNLIKELY(top == cache->limit[size_class]) || UNLIKELY(cache->head[size_class] == block))
        return false;
    /* The next malloc returns this block, and a freed block is often not in the CPU cache. */
    __builtin_prefetch(block);
    *cache->deferred_slot = cache->deferred_block;
    cache->deferred_slot = cache->top[size_class] = top - 1;
    /* Otherwise the compiler merges two stores into a vector store, which stalls the loads of the
     * next call. */
    AO_compiler_barrier();
    cache->deferred_block = cache->head[size_class] = block;
    return true;
}

/* nullptr if memory is exhausted. */
[[nodiscard]] struct mcache *mcache_new(bool internal);

[[nodiscard]] void *mcache_alloc(struct mcache *cache, unsigned size_class);
void mcache_free(struct mcache *cache, unsigned size_class, void *block);

/* The last freed large block, if it fits size: a buffer is often reallocated immediately. */
[[nodiscard]] struct mspan *mcache_pop_large(struct mcache *cache, size_t size);
void mcache_free_large(struct mcache *cache, struct mspan *span);

/* Flushes if a decay pass has run, or a setting has changed is_checked. */
void mcache_flush_if_stale(struct mcache *cache);

/* Releases every block and span. */
void mcache_flush(struct mcache *cache);

/* Flushes the mcache, and frees its record. */
void mcache_destroy(struct mcache *cache);

/* The number of blocks in a bin. For another thread's mcache this is an estimate. */
size_t mcache_count_blocks(const struct mcache *cache, unsigned size_class);

/* Only for an mcache whose thread is not using it. */
void mcache_check(struct mcache *cache);
