/* Fork. Every lock is held across it, so that every structure is consistent in the child. */
#pragma once

#include "base/lock.h"

/* In lock order. */
enum fork_layer { FORK_RUNTIME, FORK_GC, FORK_ALLOC, FORK_BASE, FORK_LAYER_COUNT };

enum fork_step { FORK_PREPARE, FORK_PARENT, FORK_CHILD };

/* Called from a constructor. If fork interrupts a critical section, the handler runs with those
 * ranks held, and the child gets FORK_PARENT at once, and FORK_PREPARE and FORK_CHILD later. */
void fork_set_handler(enum fork_layer layer, void (*handler)(enum fork_step step));

/* For the FORK_PREPARE step of `layer`, which holds no lock yet. Waits until `lock` has been free,
 * with libc's stream list and the earlier layers released meanwhile. */
void fork_wait_for_lock(enum fork_layer layer, struct lock *lock);

/* Takes the lock before the fork, and releases it on either side. */
static inline void fork_hold_lock(struct lock *lock, enum fork_step step) {
    if (step == FORK_PREPARE)
        lock_acquire_unranked(lock);
    else
        lock_release_unranked(lock);
}
