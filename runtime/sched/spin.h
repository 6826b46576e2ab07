/* The runtime's locks. They are held for a few instructions, and only inside the runtime (see
 * machine.h), where neither a pause nor preemption can stop the holder. So waiters spin, and
 * unlocking is a non-atomic store. That store is the holder's last access, so the next holder may
 * free the lock.
 *
 * The order is: a timer heap, then a channel, descriptor or other queue of waiters, then the idle
 * lists, then one of the scheduler's other locks.
 *
 * The word is a sequence count: odd while it is locked, and only increasing. A reader that sees the
 * same even value before and after has seen one state of what the lock guards. */
#pragma once

#include "base/atomic.h"
#include "runtime/sched/stack/sanitizers.h"

/* One iteration of a wait for another thread. It backs off exponentially, and finally sleeps, in
 * case the kernel has descheduled that thread. *attempt_count starts at 0. */
void spin_back_off(unsigned *attempt_count);

void spin_lock_slow(volatile unsigned *lock);

/* Pairs with spin_unlock, and with a reader that compares two values of the word. */
static inline bool spin_try_lock(volatile unsigned *word) {
    return AO_int_set_low_bit(word);
}

static inline void spin_lock(volatile unsigned *lock) {
    if (UNLIKELY(!spin_try_lock(lock)))
        spin_lock_slow(lock);
    sanitizer_acquire(lock);
}

static inline void spin_unlock(volatile unsigned *lock) {
    sanitizer_release(lock);
    AO_int_store_release(lock, AO_int_load(lock) + 1);
}

static inline void spin_pause(unsigned count) {
    while (count--)
        AO_spin_hint();
}

/* Whether the process has more than one core, without which spinning only delays other threads.
 * False until the scheduler has started. */
extern bool spin_is_multicore;

/* A little longer than a sleeping thread takes to wake. */
constexpr uint64_t SPIN_TIMEOUT_NS = 40 * MICROSECOND;

constexpr size_t MAX_SPIN_SKIP_COUNT = 63;

/* The results of a thread's spins for work. After each that found none it skips more of the next:
 * work is rare, or its producer is waiting for this core. */
struct spin_history {
    unsigned skip_count, last_skip_count;
};

static inline bool spin_is_profitable(struct spin_history *record) {
    if (!record->skip_count)
        return spin_is_multicore;
    record->skip_count--;
    return false;
}

static inline void spin_record_result(struct spin_history *record, bool found_work) {
    record->skip_count =
        found_work ? 0 : (unsigned)min_size(2 * record->last_skip_count + 1, MAX_SPIN_SKIP_COUNT);
    record->last_skip_count = record->skip_count;
}
