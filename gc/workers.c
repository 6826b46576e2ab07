#include "gc/workers.h"

#include "base/event_count.h"

static AO_t worker_count;
static struct event_count wakeup;

size_t workers_get_count(void) {
    return AO_load(&worker_count);
}

bool workers_try_increment_count(size_t expected_count) {
    return AO_compare_and_swap_full(&worker_count, expected_count, expected_count + 1);
}

bool workers_try_decrement_count(size_t expected_count) {
    return AO_compare_and_swap_full(&worker_count, expected_count, expected_count - 1);
}

void workers_decrement_count(void) {
    AO_fetch_and_sub1_full(&worker_count);
}

void workers_wake(int wake_count) {
    event_count_notify(&wakeup, wake_count);
}

unsigned workers_get_wakeup_epoch(void) {
    return event_count_read(&wakeup);
}

void workers_sleep(unsigned epoch, uint64_t timeout_ns) {
    event_count_wait(&wakeup, epoch, timeout_ns);
}

bool workers_are_sleeping(void) {
    return event_count_has_waiters(&wakeup);
}

void workers_reset_after_fork(void) {
    worker_count = 0;
    event_count_reset_waiters(&wakeup);
}
