/* Attaches an mcache to each thread, and reclaims it when the thread exits. */
#pragma once

#include "alloc/malloc/mcache.h"

[[nodiscard]] struct mcache *thread_cache_create(void);

/* The calling thread's mcache. nullptr if memory is exhausted. */
static inline struct mcache *thread_cache_get(void) {
    struct mcache *cache = mcache_current;
    return LIKELY(cache != &mcache_closed) ? cache : thread_cache_create();
}

/* The same, but nullptr for a thread that has no mcache and may be exiting. */
struct mcache *thread_cache_get_for_free(void);

/* Flushes every cache except those of other running threads. */
void thread_cache_flush(void);

/* Whether this process has had a second thread. */
bool thread_cache_is_multithreaded(void);

/* Destroys the mcaches of exited threads. */
void thread_cache_destroy_idle(void);

/* Adds the blocks in every thread's bins to counts[class]. */
void thread_cache_count_blocks(size_t *counts);

void thread_cache_handle_fork(enum fork_step step);
