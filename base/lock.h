/* Futex locks, the lock order, and deferral of the stop signal.
 *
 * The collector stops threads with a signal, at any instruction. It takes dusk's locks while the
 * world is stopped, so no thread may stop while it holds one. If thread_locks.held_ranks is not 0,
 * the handler therefore only sets thread_locks.deferred_signal. Releasing the last rank raises that
 * signal again. */
#pragma once

#include "base/atomic.h"
#include "base/fatal.h"
#include "base/libc.h"

/* A thread acquires locks in increasing rank, and at most one of each rank. The dynamic loader's
 * lock, and then the collector's world lock, precede all ranks. */
enum lock_rank {
    RANK_RUNTIME, /* the scheduler's locks, which have their own order */
    RANK_GC_WORK, /* a thread's allocation slow path, or its slice of marking or sweeping */
    RANK_FINALIZERS,
    RANK_ROOT_BLOCKS,
    RANK_LAYOUTS,
    RANK_SPAN_LISTS,
    RANK_MARK_QUEUE,
    RANK_DECAY,
    RANK_INTERNAL_HEAP,
    RANK_MCACHES,
    RANK_MCENTRAL,
    RANK_SCAVENGER,
    RANK_MHEAP,
    RANK_METADATA,
    RANK_COUNT
};

/* A held lock's state is its owner's tag, a nonzero multiple of LOCK_TAG_STEP, plus flags. */
enum : unsigned {
    LOCK_FREE = 0,
    LOCK_CONTENDED = 1,
    LOCK_HELD_FOR_FORK = 2, /* acquired by a fork handler, not by code that it interrupted */
    LOCK_TAG_STEP = 4,
};

struct lock {
    volatile unsigned state; /* the futex word */
};

/* Which process a thread's fork handlers run in. The prepare step is in the parent. */
enum lock_fork_phase : uint8_t { LOCK_FORK_NONE, LOCK_FORK_PARENT, LOCK_FORK_CHILD };

/* In the order of the calls. */
enum lock_deferred_call {
    LOCK_DEFERRED_FORK_RESET,
    LOCK_DEFERRED_SIGNAL_HANDLERS,
    LOCK_DEFERRED_CALL_COUNT
};

/* A deferred_signal that raises nothing, but still takes the slow path. */
constexpr int LOCK_ONLY_DEFERRED_CALLS = -1;

/* Written only by the owning thread and its signal handlers. */
struct thread_locks {
    volatile unsigned held_ranks; /* a bit for each rank */
    volatile int deferred_signal; /* raised when held_ranks becomes 0 */
    unsigned fast_path_tag;       /* owner_tag, or 0 during fork */
    unsigned owner_tag;           /* 0 before the first lock; the same in a forked child */

    /* See fork.c. */
    enum lock_fork_phase fork_phase;
    bool is_forking; /* this thread holds every lock, so acquiring and releasing do nothing */
    bool fork_skipped_lock, fork_broke_lock;

    void (*volatile deferred_calls[LOCK_DEFERRED_CALL_COUNT])(void);
#ifdef DUSK_CONTENTION_COUNTERS
    unsigned acquire_counts[RANK_COUNT];
#endif
};

extern THREAD_LOCAL struct thread_locks thread_locks;

bool lock_try_slow(struct lock *lock);
void lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);
void lock_release_in_fork(struct lock *lock);
void lock_set_fork_phase(enum lock_fork_phase phase);

/* Raises deferred_signal, and makes the deferred calls. */
void lock_raise_deferred_signal(void);

/* For a signal handler: calls function when the interrupted code releases its last rank. */
void lock_defer_call(enum lock_deferred_call slot, void (*function)(void));

/* The collector's function that raises the signal, whose number depends on the thread. */
void lock_set_deferred_signal_handler(void (*handler)(void));

/* Unranked locking has no order check, and the thread may be stopped while it waits for the lock or
 * holds it. */
[[nodiscard]] static inline bool lock_try_unranked(struct lock *lock) {
    unsigned tag = thread_locks.fast_path_tag;
    return LIKELY(tag) ? AO_int_compare_and_swap_acquire(&lock->state, LOCK_FREE, tag)
                       : lock_try_slow(lock);
}

static inline void lock_acquire_unranked(struct lock *lock) {
    unsigned tag = thread_locks.fast_path_tag;
    if (UNLIKELY(!tag) || UNLIKELY(!AO_int_compare_and_swap_acquire(&lock->state, LOCK_FREE, tag)))
        lock_wait(lock);
}

static inline void lock_release_unranked(struct lock *lock) {
    if (UNLIKELY(!thread_locks.fast_path_tag))
        lock_release_in_fork(lock);
    else if (UNLIKELY(AO_swap_full(&lock->state, LOCK_FREE) & LOCK_CONTENDED))
        lock_wake(lock);
}

/* A rank without a lock: a critical section in which the stop signal is deferred. */
static inline void lock_enter_rank(enum lock_rank rank) {
    unsigned held_ranks = thread_locks.held_ranks;
    CHECK(held_ranks >> rank == 0, "dusk was called from a signal handler, or locked out of order");
    thread_locks.held_ranks = held_ranks | 1U << rank;
    AO_compiler_barrier();
}

static inline void lock_leave_rank(enum lock_rank rank) {
    AO_compiler_barrier();
    unsigned held_ranks = thread_locks.held_ranks & ~(1U << rank);
    thread_locks.held_ranks = held_ranks;
    if (UNLIKELY(thread_locks.deferred_signal) && !held_ranks)
        lock_raise_deferred_signal();
}

/* An atomic read-modify-write waits for all earlier stores, including cache misses. A
 * single-threaded process uses plain stores instead. It still updates lock->state, because it may
 * start a thread before it releases the lock. A thread that libc does not know has no tag yet, and
 * ends this mode before its first lock: see require_atomics in lock.c. */
static inline bool lock_can_skip_atomics(void) {
    return libc_needs_no_atomics() && thread_locks.fast_path_tag;
}

static inline void lock_acquire(struct lock *lock, enum lock_rank rank) {
    lock_enter_rank(rank);
#ifdef DUSK_CONTENTION_COUNTERS
    thread_locks.acquire_counts[rank]++;
#endif
    if (lock_can_skip_atomics())
        AO_int_store(&lock->state, thread_locks.fast_path_tag);
    else
        lock_acquire_unranked(lock);
}

static inline void lock_release(struct lock *lock, enum lock_rank rank) {
    if (lock_can_skip_atomics())
        AO_int_store(&lock->state, LOCK_FREE);
    else
        lock_release_unranked(lock);
    lock_leave_rank(rank);
}

/* Whether a pause or a signal handler is waiting for this thread to release its locks. */
static inline bool lock_has_deferred_signal(void) {
    return thread_locks.deferred_signal;
}
