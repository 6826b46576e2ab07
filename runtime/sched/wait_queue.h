/* Queues of waiters, each under a lock of its own.
 *
 * A waiter lies in the frame of the goroutine that waits. The thread that claims it may use it
 * until it wakes that goroutine, and the goroutine never accesses that queue again.
 *
 * A goroutine that waits for several events, or with a deadline, gives its waiters one arbiter. A
 * claim is then a compare-and-swap of the arbiter's winner from NULL, so there is one outcome and
 * one wake-up. The goroutine removes each losing waiter from its queue, under the lock, and so
 * outlives any failing claim. */
#pragma once

#include <dusk/sync.h>

#include "runtime/sched/wakeup.h"

struct wait_arbiter {
    struct dusk_waiter *winner;
};

/* The winner when it is none of the waiters. */
#define WAIT_TIMED_OUT ((struct dusk_waiter *)1)
#define WAIT_CANCELLED ((struct dusk_waiter *)2)

struct dusk_waiter {
    struct dusk_waiter *next;
    struct dusk_waiter *previous; /* stale in the first of a queue */
    struct goroutine *goroutine;
    struct wait_arbiter *arbiter; /* NULL if nothing else can end the wait */
    union {
        void *data;
        uint64_t number;
    };
    int result; /* written by the claimer */
    bool is_queued;
};

static inline bool arbiter_claim(struct wait_arbiter *arbiter, struct dusk_waiter *winner) {
    return AO_compare_and_swap_full((AO_t *)&arbiter->winner, 0, (AO_t)winner);
}

/* A hint, without the lock. */
static inline bool waiters_exist(const struct dusk_waiters *queue) {
    return AO_ptr_load(&queue->first);
}

/* The caller of these holds the queue's lock. */

static inline void waiters_push(struct dusk_waiters *queue, struct dusk_waiter *waiter) {
    waiter->next = nullptr;
    waiter->previous = queue->last;
    waiter->is_queued = true;
    AO_ptr_store(queue->first ? &queue->last->next : &queue->first, waiter);
    queue->last = waiter;
}

static inline void waiters_push_front(struct dusk_waiters *queue, struct dusk_waiter *waiter) {
    waiter->next = queue->first;
    waiter->is_queued = true;
    *(queue->first ? &queue->first->previous : &queue->last) = waiter;
    AO_ptr_store(&queue->first, waiter);
}

/* Does nothing to a waiter that has been removed already. */
static inline void waiters_remove(struct dusk_waiters *queue, struct dusk_waiter *waiter) {
    if (!waiter->is_queued)
        return;
    waiter->is_queued = false;
    if (queue->first == waiter) {
        AO_ptr_store(&queue->first, waiter->next);
        return;
    }
    waiter->previous->next = waiter->next;
    *(waiter->next ? &waiter->next->previous : &queue->last) = waiter->previous;
}

/* Removes the waiter, and returns whether the caller must wake it. */
static inline bool waiters_claim_one(struct dusk_waiters *queue, struct dusk_waiter *waiter) {
    waiters_remove(queue, waiter);
    return !waiter->arbiter || arbiter_claim(waiter->arbiter, waiter);
}

/* The first that can be claimed, or NULL. */
static inline struct dusk_waiter *waiters_claim(struct dusk_waiters *queue) {
    for (struct dusk_waiter *waiter; (waiter = queue->first);)
        if (LIKELY(waiters_claim_one(queue, waiter)))
            return waiter;
    return nullptr;
}

/* Moves up to `max_count` that can be claimed to a queue of the caller's. Returns how many. */
size_t waiters_claim_many(struct dusk_waiters *queue, struct dusk_waiters *claimed,
                          size_t max_count);

/* The caller of the rest holds no lock. */

DUSK_INLINE void waiter_wake(struct machine *machine, struct dusk_waiter *waiter, int result) {
    waiter->result = result;
    wakeup_goroutine(machine, waiter->goroutine);
}

void waiters_wake_all(struct machine *machine, struct dusk_waiters *claimed, int result);
