/* An event count: a futex word and the number of threads that sleep on it, so that a wake-up makes
 * no system call when there is no waiter. All functions are async-signal-safe.
 *
 * A waiter reads the value with event_count_read, tests its condition, and passes that value to
 * event_count_wait. A notifier makes the condition true and calls event_count_notify.
 *
 * Ordering: the waiter increments waiter_count, and the notifier changes value, each with a full
 * barrier. So either the notifier sees the waiter, or the kernel sees the new value. */
#pragma once

#include <limits.h>

#include "base/atomic.h"
#include "base/os.h"

/* Zero-initialized. Both fields are atomic. */
struct event_count {
    volatile unsigned value;
    volatile unsigned waiter_count;
};

constexpr int EVENT_COUNT_WAKE_ALL = INT_MAX;

static inline unsigned event_count_read(const struct event_count *event) {
    return AO_int_load_acquire(&event->value);
}

static inline bool event_count_has_waiters(const struct event_count *event) {
    return AO_int_load(&event->waiter_count);
}

/* Polls for at most timeout_ns. Returns whether the value differs from observed_value. */
static inline bool event_count_spin(const struct event_count *event, unsigned observed_value,
                                    uint64_t timeout_ns) {
    for (uint64_t deadline_ns = os_now_ns() + timeout_ns; os_now_ns() < deadline_ns; AO_spin_hint())
        if (event_count_read(event) != observed_value)
            return true;
    return false;
}

/* Sleeps while the value equals observed_value, for at most timeout_ns. May return spuriously. */
static inline void event_count_wait(struct event_count *event, unsigned observed_value,
                                    uint64_t timeout_ns) {
    AO_int_fetch_and_add1_full(&event->waiter_count);
    os_futex_wait(&event->value, observed_value, timeout_ns);
    AO_int_fetch_and_sub1(&event->waiter_count);
}

/* For a caller that has changed event->value itself, with a full barrier. */
static inline void event_count_wake(struct event_count *event, int max_thread_count) {
    if (event_count_has_waiters(event))
        os_futex_wake(&event->value, max_thread_count);
}

/* Increments the value, and wakes up to max_thread_count waiters. */
static inline void event_count_notify(struct event_count *event, int max_thread_count) {
    AO_int_fetch_and_add1_full(&event->value);
    event_count_wake(event, max_thread_count);
}

/* For the child of a fork, in which the waiters do not exist. */
static inline void event_count_reset_waiters(struct event_count *event) {
    AO_int_store(&event->waiter_count, 0);
}
