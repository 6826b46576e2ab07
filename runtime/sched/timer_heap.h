/* Each processor's timers, in a 4-ary heap.
 *
 * A timer fires with its heap's lock held. So once it has been removed, or found not to be there,
 * no firing is in progress, and its memory may be freed. */
#pragma once

#include "base/os.h"
#include "runtime/sched/spin.h"

struct machine;

/* What the child of a fork does with a pending timer. */
enum timer_kind : uint8_t {
    TIMER_TIMEOUT,   /* drops it, with the goroutine that waits */
    TIMER_CALL,      /* stops it, since it would run the program's code in both processes */
    TIMER_INHERITED, /* fires it */
};

struct timer {
    /* It may wake or start goroutines, and returns when to fire again, or OS_NO_TIMEOUT. */
    uint64_t (*fire)(struct machine *machine, struct timer *timer, uint64_t deadline_ns,
                     uint64_t now_ns);
    size_t position; /* in the heap, from 1; 0 while it is not there */
    enum timer_kind kind;
};

struct timer_heap {
    volatile unsigned lock;
    AO_t earliest_ns; /* OS_NO_TIMEOUT if the heap is empty. Any thread may read it. */
    size_t count, capacity;
    struct timer_entry {
        uint64_t deadline_ns;
        struct timer *timer;
    } *entries;
};

/* The caller of these two holds the lock. Adding aborts if it is out of memory. Removing
 * returns whether the timer was there. */
void timer_heap_add(struct timer_heap *heap, struct timer *timer, uint64_t deadline_ns);
bool timer_heap_remove(struct timer_heap *heap, struct timer *timer);

/* In a child process: keeps only the timers of kind TIMER_INHERITED. */
void timer_heap_reset_after_fork(struct timer_heap *heap);

/* Fires timers that are due, up to a maximum count. */
void timer_heap_run(struct machine *machine, struct timer_heap *heap, uint64_t now_ns);
