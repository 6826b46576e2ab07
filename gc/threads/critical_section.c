#include "gc/threads/critical_section.h"

#include "gc/threads/signals/signal_numbers.h"

struct dusk_mutator detached_mutator = {.barrier = DUSK_BARRIER_SLOW_PATH};
THREAD_LOCAL struct dusk_mutator *dusk_thread_mutator = &detached_mutator;

bool critical_section_defer_signal(void) {
    if (!critical_section_is_active())
        return false;
    if (thread_locks.held_ranks)
        thread_locks.deferred_signal = STOP_SIGNAL;
    else
        dusk_thread_mutator->stop_pending = 1;
    return true;
}
