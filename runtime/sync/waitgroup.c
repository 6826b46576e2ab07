/* One word holds the count, whether there are waiters, and the lock of the queue.
 *
 * A group often lies on the stack of its waiter, which returns as soon as it may. So a wait returns
 * only on a word of all zeroes, or when it is woken. The add that brings the count to zero either
 * finds no waiter, and is then done with the group, or clears the flags as its last access before
 * it wakes them. A waiter sets WAITERS in the same step that takes the lock, so that add cannot
 * miss it. */
#include <dusk/panic.h>

#include "runtime/sched/wait.h"

enum { QUEUE_LOCKED = 1, WAITERS = 2, COUNT_UNIT = 4 };

static NOINLINE void wake_waiters(dusk_waitgroup *group) {
    struct machine *machine = runtime_enter();
    unsigned attempt_count = 0;
    for (size_t state; (state = AO_load(&group->state)) & QUEUE_LOCKED ||
                       !AO_compare_and_swap_full(&group->state, state, state | QUEUE_LOCKED);)
        spin_back_off(&attempt_count);
    struct dusk_waiters claimed = group->waiters;
    group->waiters = (struct dusk_waiters){};
    AO_and_full(&group->state, ~(size_t)(QUEUE_LOCKED | WAITERS));
    waiters_wake_all(machine, &claimed, 0);
    machine_leave(machine);
}

void dusk_waitgroup_add(dusk_waitgroup *group, int count) {
    if (count < 0)
        sanitizer_release(group);
    size_t delta = (size_t)count * COUNT_UNIT;
    size_t state = AO_fetch_and_add_full(&group->state, delta) + delta;
    if (UNLIKELY((ptrdiff_t)state < 0)) {
        AO_fetch_and_add_full(&group->state, -delta);
        dusk_panic("the count of a waitgroup is negative");
    }
    if (state < COUNT_UNIT && state & WAITERS && count)
        wake_waiters(group);
}

void dusk_waitgroup_done(dusk_waitgroup *group) {
    dusk_waitgroup_add(group, -1);
}

/* The group of a waiter that was woken may no longer exist. */
static void abandon_wait(void *object, bool is_parked) {
    dusk_waitgroup *group = object;
    if (is_parked)
        *group = (dusk_waitgroup){.state = group->state & ~(size_t)WAITERS};
}

void dusk_waitgroup_wait(dusk_waitgroup *group) {
    unsigned attempt_count = 0;
    for (size_t state; (state = AO_load_acquire(&group->state)); spin_back_off(&attempt_count)) {
        struct machine *machine = runtime_enter();
        bool has_queue =
            !(state & QUEUE_LOCKED) &&
            AO_compare_and_swap_full(&group->state, state, state | QUEUE_LOCKED | WAITERS);
        if (has_queue) {
            struct dusk_waiter waiter = {.goroutine =
                                             scheduler_prepare_wait(machine, WAIT_WAITGROUP)};
            struct wait_record record = {abandon_wait, group};
            wait_record_begin(waiter.goroutine, &record);
            waiters_push(&group->waiters, &waiter);
            AO_and_full(&group->state, ~(size_t)QUEUE_LOCKED);
            machine = scheduler_park(machine);
            wait_record_end(waiter.goroutine);
            machine_leave(machine);
            break;
        }
        machine_leave(machine);
    }
    sanitizer_acquire(group);
}
