/* The program's hook: see dusk_set_cycle_hook.
 *
 * A worker remains a worker through a hook that reads statistics or changes settings. If the hook
 * needs an attached thread, as a channel operation does, thread_attach ends the worker's role, and
 * the worker pool replaces that thread. */
#pragma once

#include <dusk/control.h>

/* The scheduler's. A hook may wait on a goroutine, but its caller uses thread-local state
 * afterwards, so the goroutine is pinned meanwhile. Both do nothing on other threads. */
struct goroutine_pinning {
    void (*pin)(void);
    void (*unpin)(void);
};

/* Before the first goroutine runs. `pinning` has static storage. */
void cycle_hook_set_pinning(const struct goroutine_pinning *pinning);

/* The caller holds no lock. */
void cycle_hook_call(enum dusk_cycle_event event, uint64_t cycle_number);
