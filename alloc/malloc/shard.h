/* Shards: the per-CPU tier between the thread caches and the page heap.
 *
 * A shard has a lock, an mcentral for each class and a span cache. A thread uses the shard of its
 * current CPU, so the lock is rarely contended at any thread count, and the cached memory is
 * bounded by the number of CPUs. Any thread may use any shard, so migration is harmless. */
#pragma once

#include "base/fork.h"

/* The internal heap has a dedicated shard. */
enum { SHARD_INTERNAL, SHARD_FIRST_PUBLIC, SHARD_COUNT = 64 };

struct shard_lock {
    struct lock lock;
} CACHE_ALIGNED;

extern struct shard_lock shard_locks[SHARD_COUNT];

unsigned shard_get_current(void);

/* A bit for each shard that shard_get_current has returned. */
uint64_t shard_get_used_mask(void);

#define FOR_EACH_BIT(index, mask)                                                            \
    for (uint64_t index##_remaining = (mask), index = 0;                                     \
         index##_remaining && ((index) = (uint64_t)__builtin_ctzl(index##_remaining), true); \
         index##_remaining &= index##_remaining - 1)

static inline void shard_lock(size_t shard) {
    lock_acquire(&shard_locks[shard].lock, RANK_MCENTRAL);
}

static inline void shard_unlock(size_t shard) {
    lock_release(&shard_locks[shard].lock, RANK_MCENTRAL);
}

void shard_handle_fork(enum fork_step step);
