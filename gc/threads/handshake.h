/* The handshake between a thread and the stopper, which is the thread that takes a pause.
 *
 * The invariant: a pause is complete only when each thread that may hold a root is STOPPED in the
 * signal's handler, or HELD in a blocking region. Any other thread prevents freeing, and never
 * keeps the rest from running for longer than a timeout. thread->state decides, by
 * compare-and-swap:
 *
 *   RUNNING <-> BLOCKED      the thread, around a blocking region
 *   BLOCKED <-> HELD         the stopper, around a pause
 *   RUNNING  -> REQUESTED    the stopper, which then sends a signal
 *   REQUESTED -> STOPPED     the handler
 *   STOPPED  -> RUNNING      the stopper, as it resumes the world
 *
 * A thread may not reach its handler in time: it is in an uninterruptible system call, has masked
 * every signal by a raw call, or has no core. The stopper then abandons the pause:
 *
 *   REQUESTED -> OVERDUE     the stopper. It attempts no pause while a thread is OVERDUE
 *   OVERDUE  -> STANDBY      the handler, which waits there for the retry
 *   STANDBY <-> STOPPED      the stopper: back again if it abandons that pause too
 *   STANDBY  -> RUNNING      the handler, after its standby timeout
 *
 * Without STANDBY, a thread that makes one long call after another would miss every pause.
 *
 * A thread cannot enter a region while it is REQUESTED or OVERDUE, so the signal that the stopper
 * sends first never interrupts a call in a region. tests/models/handshake.pml models this. */
#pragma once

#include "gc/threads/thread.h"

static inline bool handshake_change_state(struct thread *thread, enum thread_state from,
                                          enum thread_state to) {
    return AO_int_compare_and_swap_full(&thread->state, from, to);
}

static inline bool handshake_is_requested(const struct thread *thread) {
    unsigned state = AO_int_load_acquire(&thread->state);
    return state == THREAD_REQUESTED || state == THREAD_OVERDUE;
}

/* The thread's side. Both are async-signal-safe. */

/* Acknowledges a request, if there still is one, and returns when the thread may run. A thread
 * with no control_block uses no thread-local here. */
void handshake_acknowledge(struct thread *self, const void *signal_context);

void handshake_wait_while_held(const struct thread *self);

/* The stopper's side. It holds world_lock. */

/* Returns true if the thread is now REQUESTED and needs a signal. It must not be OVERDUE. */
bool handshake_request(struct thread *thread);

/* Changes REQUESTED to `state`. Returns false if the handler acknowledged first. */
bool handshake_withdraw(struct thread *thread, enum thread_state state);

/* The number of REQUESTED threads. */
unsigned handshake_count_pending(void);

/* Sleeps until that is 0, for at most `timeout_ns`. May return early. */
void handshake_wait_for_pending(uint64_t timeout_ns);

/* Spinning is quicker than sleeping only while each thread has a core. */
void handshake_allow_spinning(bool is_allowed);

constexpr uint64_t MIN_STANDBY_TIMEOUT_NS = 10 * MILLISECOND;

/* Sets the longest that a thread stays on standby. */
void handshake_set_standby_timeout(uint64_t timeout_ns);

/* Releases each STOPPED and HELD thread. */
void handshake_resume_all(bool is_abandoned);

/* In a child process, where a handler that was part way through its acknowledgement is gone. */
void handshake_reset_after_fork(void);
