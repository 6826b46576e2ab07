/* The cycle's state machine: the only caller of phase_set_state. gc/heap/phase.h has the states.
 *
 *   IDLE -> SNAPSHOT_MARK or INCREMENTAL_MARK   cycle_try_start: enables the barrier, copies roots
 *   INCREMENTAL_* -> INCREMENTAL_REMARK         cycle_try_finish: rescans roots and dirty pages
 *   a marking state -> WEAK_PROCESSING          cycle_try_finish, if marking drains in its pause
 *   WEAK_PROCESSING -> IDLE                     the same pause or a later one; sweeping begins
 *
 * No thread coordinates a cycle. Any thread that finds a step due takes it, so a cycle progresses
 * whichever threads are descheduled, and a program with one thread needs no signal. A pause that
 * cannot stop every thread changes no state, and a later call tries again.
 *
 * The caller of these is attached or is a worker, holds no lock, and has set its
 * entry_stack_pointer. Those that take a pause may call the cycle hook: see cycle_hook.h. */
#pragma once

#include "gc/heap/phase.h"

enum cycle_cause : uint8_t { CAUSE_PACED, CAUSE_FORCED };

/* Once, as the collector starts. */
void cycle_init(void);

/* The cycles that have begun. */
uint64_t cycle_get_count(void);

/* The result may be stale, unless the caller is in a critical section. */
static inline bool cycle_is_marking(void) {
    return phase_load_state() != GC_STATE_IDLE;
}

/* When the last full cycle ended, or else when the collector started. */
uint64_t cycle_get_last_full_ns(void);

/* Takes the first pause, unless cycle_get_count differs from `expected_count` or the last cycle's
 * sweep is incomplete. Returns whether a cycle began. */
bool cycle_try_start(enum cycle_cause cause, uint64_t expected_count);

/* Attempts mark termination if marking has drained. Returns whether the cycle ended. */
bool cycle_try_finish(void);

/* The transition to GC_STATE_WEAK_PROCESSING. The world is stopped, and marking has drained. */
void cycle_begin_weak_processing(void);

/* Takes the next step of marking or sweeping, or backs off if other threads hold all the work. */
void cycle_advance(unsigned *backoff_count);

/* Returns once a full cycle that began after the call has been swept, collection is disabled, or
 * pauses have timed out. */
void cycle_collect_full(void);
