/* Making a goroutine runnable. The caller of each function is inside the runtime. */
#pragma once

#include "runtime/sched/idle.h"
#include "runtime/sched/monitor/goroutine_trace.h"

void wakeup_enqueue_global(struct goroutine *goroutine);
void wakeup_announce(struct goroutine *goroutine);

/* Queues a goroutine that is new or parked. */
DUSK_INLINE void wakeup_enqueue(struct processor *processor, struct goroutine *goroutine) {
    if (UNLIKELY(goroutines_are_observed))
        wakeup_announce(goroutine);
    if (UNLIKELY(!processor)) {
        wakeup_enqueue_global(goroutine);
    } else if (run_queue_offer_next(&processor->queue, goroutine)) {
        idle_notify_next();
    } else {
        run_queue_push(&processor->queue, goroutine);
        idle_notify_work();
    }
}

void wakeup_thread(struct goroutine *thread_goroutine);

DUSK_INLINE void wakeup_goroutine(struct machine *machine, struct goroutine *goroutine) {
    goroutine->reason = WAIT_NONE;
    if (UNLIKELY(goroutine->status == GOROUTINE_THREAD))
        wakeup_thread(goroutine);
    else
        wakeup_enqueue(machine_get_processor(machine), goroutine);
}

/* After adding a timer, or a waiter for a descriptor. A caller that `will_park` with nothing else
 * to run wakes no worker: its own takes the role. */
static inline void wakeup_notify_role(struct machine *machine, bool will_park) {
    struct processor *processor = machine_get_processor(machine);
    if (!processor || (idle_needs_spinner() && !AO_ptr_load(&idle.runnext_monitor) &&
                       !(will_park && run_queue_is_empty(&processor->queue))))
        idle_recheck();
}
