/* A waiter is queued before its mutex is unlocked, so a signal that follows a change made under the
 * mutex always finds it. */
#include <dusk/timer.h>

#include "runtime/sync/mutex.h"

static void abandon_wait(void *cond, bool) {
    ((dusk_cond *)cond)->waiters = (struct dusk_waiters){};
}

bool dusk_cond_wait_until(dusk_cond *cond, dusk_mutex *mutex, int64_t deadline) {
    mutex_require_locked(mutex, "dusk_cond_wait");
    struct machine *machine = runtime_enter();
    struct wait_arbiter arbiter = {};
    struct dusk_waiter waiter = {.goroutine = scheduler_prepare_wait(machine, WAIT_COND),
                                 .arbiter = deadline == DUSK_NEVER ? nullptr : &arbiter};
    struct wait_record record = {abandon_wait, cond};
    wait_record_begin(waiter.goroutine, &record);
    spin_lock(&cond->lock);
    waiters_push(&cond->waiters, &waiter);
    spin_unlock(&cond->lock);
    mutex_unlock_inside(machine, mutex);
    machine = wait_until(machine, &arbiter, deadline > 0 ? deadline : 0);
    bool timed_out = arbiter.winner == WAIT_TIMED_OUT;
    if (timed_out) {
        spin_lock(&cond->lock);
        waiters_remove(&cond->waiters, &waiter);
        spin_unlock(&cond->lock);
    }
    wait_record_end(waiter.goroutine);
    machine_leave(machine);
    mutex_lock(mutex);
    return !timed_out;
}

void dusk_cond_wait(dusk_cond *cond, dusk_mutex *mutex) {
    dusk_cond_wait_until(cond, mutex, DUSK_NEVER);
}

static void wake_waiters(dusk_cond *cond, size_t max_count) {
    if (!waiters_exist(&cond->waiters))
        return;
    struct dusk_waiters claimed = {};
    struct machine *machine = runtime_enter();
    spin_lock(&cond->lock);
    waiters_claim_many(&cond->waiters, &claimed, max_count);
    spin_unlock(&cond->lock);
    waiters_wake_all(machine, &claimed, 0);
    machine_leave(machine);
}

void dusk_cond_signal(dusk_cond *cond) {
    wake_waiters(cond, 1);
}

void dusk_cond_broadcast(dusk_cond *cond) {
    wake_waiters(cond, SIZE_MAX);
}
