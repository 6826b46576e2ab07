#include "base/lock.h"

#include "base/os.h"
#include "base/process_barrier.h"

constexpr int SPIN_COUNT = 200;
constexpr size_t WAITER_SLOT_COUNT = 256;
constexpr uint64_t FORK_POLL_INTERVAL_NS = MILLISECOND;

THREAD_LOCAL struct thread_locks thread_locks;

/* Both are atomic. */
static volatile unsigned last_owner_tag;
static volatile unsigned is_enabling_atomics; /* a thread is in require_atomics */

/* The thread that loaded dusk. It is the only one that may have locked without atomics. */
static struct thread_locks *initial_thread_locks;

/* The threads that sleep in lock_wait, for is_blocked_by_caller. A thread claims a slot by
 * compare-and-swap on owner_tag, and clears it before it releases any lock. */
static struct waiter {
    volatile unsigned owner_tag;
    struct lock *lock;
} waiters[WAITER_SLOT_COUNT];

static unsigned get_owner_tag(unsigned state) {
    return state & ~(LOCK_CONTENDED | LOCK_HELD_FOR_FORK);
}

/* For a thread that libc does not know: one from a raw clone, or from the libc of another dlmopen
 * namespace. The initial thread sets a bit of held_ranks before it reads libc's flag. So after the
 * process barrier it either sees the cleared flag, or is seen inside its non-atomic section. */
static void require_atomics(void) {
    libc_clear_single_threaded();
    if (!process_barrier())
        os_sleep(10 * MILLISECOND);
    /* An idle scheduler sleeps with RANK_RUNTIME, which belongs to no lock of this kind. */
    while (AO_int_load_acquire(&initial_thread_locks->held_ranks) & ~(1U << RANK_RUNTIME))
        os_sleep(50 * MICROSECOND);
}

static void assign_owner_tag(void) {
    if (initial_thread_locks && initial_thread_locks != &thread_locks) {
        if (libc_needs_no_atomics() &&
            AO_int_compare_and_swap_full(&is_enabling_atomics, false, true)) {
            require_atomics();
            AO_int_store_release(&is_enabling_atomics, false);
        }
        AO_nop_full();
        while (AO_int_load_acquire(&is_enabling_atomics))
            os_sleep(50 * MICROSECOND);
    }
    while (!thread_locks.owner_tag)
        thread_locks.owner_tag =
            AO_int_fetch_and_add(&last_owner_tag, LOCK_TAG_STEP) + LOCK_TAG_STEP;
}

EARLY_CONSTRUCTOR static void record_initial_thread(void) {
    initial_thread_locks = &thread_locks;
}

static struct waiter *register_waiter(struct lock *lock) {
    /* The scheduler's locks may be inside collected objects, and fork takes none of them. */
    if (thread_locks.held_ranks == 1U << RANK_RUNTIME)
        return nullptr;
    unsigned tag = thread_locks.owner_tag;
    for (size_t probe = 0; probe < WAITER_SLOT_COUNT; probe++) {
        struct waiter *waiter = &waiters[(tag / LOCK_TAG_STEP + probe) % WAITER_SLOT_COUNT];
        if (!AO_int_load(&waiter->owner_tag) &&
            AO_int_compare_and_swap_full(&waiter->owner_tag, 0, tag)) {
            AO_ptr_store_release(&waiter->lock, lock);
            return waiter;
        }
    }
    return nullptr;
}

static struct lock *find_awaited_lock(unsigned tag) {
    for (struct waiter *waiter = waiters; waiter < waiters + WAITER_SLOT_COUNT; waiter++) {
        if (AO_int_load_acquire(&waiter->owner_tag) != tag)
            continue;
        struct lock *lock = AO_ptr_load_acquire(&waiter->lock);
        return AO_int_load(&waiter->owner_tag) == tag ? lock : nullptr;
    }
    return nullptr;
}

/* Whether the owner of lock is the calling thread, or waits, directly or through other threads, for
 * a lock of the calling thread. Such an owner cannot release lock until the caller proceeds. The
 * recursion re-reads each link after it has proved the next one stable. */
static bool is_blocked_by_caller(const struct lock *lock, unsigned max_depth) {
    unsigned tag = get_owner_tag(AO_int_load_acquire(&lock->state));
    if (!tag || tag == thread_locks.owner_tag)
        return tag;
    const struct lock *awaited = max_depth ? find_awaited_lock(tag) : nullptr;
    return awaited && awaited != lock && is_blocked_by_caller(awaited, max_depth - 1) &&
           find_awaited_lock(tag) == awaited &&
           get_owner_tag(AO_int_load_acquire(&lock->state)) == tag;
}

/* Acquires a free lock as contended and returns true, or else sleeps once. */
static bool acquire_or_sleep(struct lock *lock, unsigned held_state, uint64_t timeout_ns) {
    unsigned state = AO_int_load(&lock->state);
    if (state == LOCK_FREE)
        return AO_int_compare_and_swap_full(&lock->state, LOCK_FREE, held_state | LOCK_CONTENDED);
    if (state & LOCK_CONTENDED ||
        AO_int_compare_and_swap_full(&lock->state, state, state | LOCK_CONTENDED))
        os_futex_wait(&lock->state, state | LOCK_CONTENDED, timeout_ns);
    return false;
}

static bool try_for_fork(struct lock *lock, unsigned flags) {
    if (AO_int_compare_and_swap_full(&lock->state, LOCK_FREE,
                                     thread_locks.owner_tag | LOCK_HELD_FOR_FORK | flags))
        return true;
    if (!is_blocked_by_caller(lock, RANK_COUNT))
        return false;
    thread_locks.fork_skipped_lock = true;
    return true;
}

bool lock_try_slow(struct lock *lock) {
    if (thread_locks.is_forking)
        return false;
    if (thread_locks.fork_phase != LOCK_FORK_NONE)
        return try_for_fork(lock, 0);
    assign_owner_tag();
    thread_locks.fast_path_tag = thread_locks.owner_tag;
    return lock_try_unranked(lock);
}

void lock_wait(struct lock *lock) {
    if (thread_locks.is_forking || lock_try_unranked(lock))
        return;
    if (thread_locks.fork_phase != LOCK_FORK_NONE) {
        while (!acquire_or_sleep(lock, thread_locks.owner_tag | LOCK_HELD_FOR_FORK,
                                 FORK_POLL_INTERVAL_NS) &&
               !try_for_fork(lock, LOCK_CONTENDED)) {
        }
        return;
    }
    for (int spin = 0; spin < SPIN_COUNT; spin++) {
        AO_spin_hint();
        if (AO_int_load(&lock->state) == LOCK_FREE && lock_try_unranked(lock))
            return;
    }
    struct waiter *waiter = register_waiter(lock);
    while (!acquire_or_sleep(lock, thread_locks.owner_tag, OS_NO_TIMEOUT)) {
    }
    if (waiter) {
        AO_ptr_store(&waiter->lock, nullptr);
        AO_int_store_release(&waiter->owner_tag, 0);
    }
}

void lock_wake(struct lock *lock) {
    os_futex_wake(&lock->state, 1);
    if (thread_locks.deferred_calls[LOCK_DEFERRED_FORK_RESET] && !thread_locks.held_ranks)
        lock_raise_deferred_signal();
}

void lock_release_in_fork(struct lock *lock) {
    if (thread_locks.is_forking)
        return;
    unsigned state = AO_int_load(&lock->state);
    bool is_own = get_owner_tag(state) == thread_locks.owner_tag;
    if (is_own && state & LOCK_HELD_FOR_FORK) {
        if (AO_swap_full(&lock->state, LOCK_FREE) & LOCK_CONTENDED)
            os_futex_wake(&lock->state, 1);
    } else if (thread_locks.fork_phase == LOCK_FORK_CHILD && state != LOCK_FREE) {
        /* LOCK_CONTENDED makes the interrupted code call lock_wake, even for an unranked lock. */
        AO_int_store(&lock->state, is_own ? state | LOCK_CONTENDED : LOCK_FREE);
        thread_locks.fork_broke_lock |= !is_own;
    }
}

void lock_set_fork_phase(enum lock_fork_phase phase) {
    if (!thread_locks.owner_tag)
        assign_owner_tag();
    if (phase == LOCK_FORK_CHILD) {
        initial_thread_locks = &thread_locks;
        is_enabling_atomics = false;
        for (struct waiter *waiter = waiters; waiter < waiters + WAITER_SLOT_COUNT; waiter++)
            if (waiter->owner_tag && waiter->owner_tag != thread_locks.owner_tag)
                *waiter = (struct waiter){};
    }
    thread_locks.fork_phase = phase;
    thread_locks.fast_path_tag = phase == LOCK_FORK_NONE ? thread_locks.owner_tag : 0;
}

void lock_defer_call(enum lock_deferred_call slot, void (*function)(void)) {
    thread_locks.deferred_calls[slot] = function;
    if (!thread_locks.deferred_signal)
        thread_locks.deferred_signal = LOCK_ONLY_DEFERRED_CALLS;
}

static void (*deferred_signal_handler)(void); /* written once, before any signal is deferred */

void lock_set_deferred_signal_handler(void (*handler)(void)) {
    AO_ptr_store_release(&deferred_signal_handler, handler);
}

void lock_raise_deferred_signal(void) {
    int signal = thread_locks.deferred_signal;
    thread_locks.deferred_signal = 0;
    if (signal > 0)
        deferred_signal_handler();
    for (int slot = 0; slot < LOCK_DEFERRED_CALL_COUNT; slot++) {
        void (*function)(void) = AO_SWAP(&thread_locks.deferred_calls[slot], nullptr);
        if (function)
            function();
    }
}
