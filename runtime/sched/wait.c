#include "runtime/sched/wait.h"

#include <dusk/timer.h>

struct timer_heap *wait_get_timer_heap(struct machine *machine) {
    struct processor *processor = machine_get_processor(machine);
    if (LIKELY(processor))
        return &processor->timers;

    return &processors[machine_next_random(machine, processor_count)].timers;
}

struct timeout {
    struct timer timer;
    struct wait_arbiter *arbiter;
    struct goroutine *goroutine;
};

static uint64_t fire_timeout(struct machine *machine, struct timer *timer, uint64_t, uint64_t) {
    struct timeout *timeout = CONTAINER_OF(timer, struct timeout, timer);
    if (arbiter_claim(timeout->arbiter, WAIT_TIMED_OUT))
        wakeup_goroutine(machine, timeout->goroutine);
    return OS_NO_TIMEOUT;
}

/* An external thread uses the timeout of its own futex wait, and so needs no scheduler. */
static struct machine *thread_wait_until(struct machine *machine, struct wait_arbiter *arbiter,
                                         uint64_t deadline) {
    if (!machine_wait(machine, deadline) && !arbiter_claim(arbiter, WAIT_TIMED_OUT))
        machine_wait(machine, OS_NO_TIMEOUT);
    machine->current->reason = WAIT_NONE;
    sanitizer_acquire(machine->current);
    return machine;
}

struct machine *wait_until(struct machine *machine, struct wait_arbiter *arbiter,
                           int64_t deadline) {
    if (deadline == DUSK_NEVER)
        return scheduler_park(machine);
    if (!machine_is_worker(machine))
        return thread_wait_until(machine, arbiter, (uint64_t)deadline);
    struct timeout timeout = {{fire_timeout, .kind = TIMER_TIMEOUT}, arbiter, machine->current};
    struct timer_heap *heap = wait_get_timer_heap(machine);
    spin_lock(&heap->lock);
    timer_heap_add(heap, &timeout.timer, (uint64_t)deadline);
    spin_unlock(&heap->lock);
    wakeup_notify_role(machine, true);
    machine = scheduler_park(machine);
    if (arbiter->winner != WAIT_TIMED_OUT) {
        spin_lock(&heap->lock);
        timer_heap_remove(heap, &timeout.timer);
        spin_unlock(&heap->lock);
    }
    return machine;
}
