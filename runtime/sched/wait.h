/* Parking with a deadline, and the record of a wait. The caller is inside the runtime. */
#pragma once

#include "runtime/sched/scheduler.h"
#include "runtime/sched/wait_queue.h"

/* Around every wait that links a waiter into an object of the program's, except in dusk_chan_send
 * and dusk_chan_recv. The second may be called outside the runtime. */
static inline void wait_record_begin(struct goroutine *self, const struct wait_record *record) {
    self->wait_record = record;
    self->has_wait_record = true;
}

static inline void wait_record_end(struct goroutine *self) {
    self->has_wait_record = false;
}

/* scheduler_park, which WAIT_TIMED_OUT may end. The deadline may be DUSK_NEVER. */
struct machine *wait_until(struct machine *machine, struct wait_arbiter *arbiter, int64_t deadline);

/* Without reading the clock for 0 or DUSK_NEVER. */
static inline bool deadline_has_passed(int64_t deadline) {
    return deadline != INT64_MAX && (deadline <= 0 || (uint64_t)deadline <= os_now_ns());
}

/* The heap for the caller's timers. The scheduler has started. */
struct timer_heap *wait_get_timer_heap(struct machine *machine);
