/* Critical sections: code in which a thread must not stop. A thread is in one while it holds a
 * ranked lock (base/lock.h), and between dusk_enter_critical_section_ and
 * dusk_leave_critical_section_. A stop signal that arrives there is deferred, and the thread sends
 * it to itself as it leaves. */
#pragma once

#include <dusk/mutator.h>

#include "base/lock.h"

/* dusk_thread_mutator until the thread has a mutator: no allocation buffers, and a barrier that
 * always calls the slow path. All such threads share it, so entering it defers nothing. */
extern struct dusk_mutator detached_mutator;

static inline bool critical_section_is_active(void) {
    const struct dusk_mutator *mutator = dusk_thread_mutator;
    return thread_locks.held_ranks ||
           (mutator != &detached_mutator && mutator->in_critical_section);
}

/* For a stop signal's handler. Returns false if the thread is in no critical section. */
bool critical_section_defer_signal(void);
