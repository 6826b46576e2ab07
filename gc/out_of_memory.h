/* Recovery from a failed allocation.
 *
 * One full cycle is not always enough. Finalizable garbage is freed only by the cycle that follows
 * its finalizers, and other threads may allocate the freed memory before the failed thread retries.
 *
 * The caller of the first two is attached, holds no lock, and has set its entry_stack_pointer. */
#pragma once

#include "base/atomic.h"

/* The threads that have lost freed memory to others, and are still retrying. Atomic. */
extern AO_t oom_starving_thread_count;

void oom_yield_slow(void);

/* Before an allocation: lets starving threads have the memory of one cycle first. */
static inline void oom_yield_to_starving_threads(void) {
    if (UNLIKELY(AO_load(&oom_starving_thread_count)))
        oom_yield_slow();
}

/* Collects and calls try_allocate(request), for as long as another round could free `size` bytes.
 * Returns its last result. */
[[nodiscard]] void *oom_collect_and_retry(size_t size, void *(*try_allocate)(const void *request),
                                          const void *request);

/* Returns if the program's hook asks for a retry, possibly on another thread. Otherwise aborts. */
void oom_call_hook_or_abort(size_t size);

void oom_reset_after_fork(void);
