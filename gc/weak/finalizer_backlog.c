#include "gc/weak/finalizer_backlog.h"

#include "base/os.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/mutator.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/stop_the_world.h"
#include "gc/weak/finalizer.h"
#include "gc/weak/finalizer_thread.h"

static constexpr size_t ALLOWANCE_BYTES = 4 * MIB;

/* The allowance must fit in the margin that the pacer leaves below heap_limit, since finalizers may
 * allocate. */
static constexpr size_t HEAP_LIMIT_DIVISOR = 128;

/* A record may own memory that dusk does not know of, so it counts as at least this much. */
static constexpr size_t MIN_RECORD_BYTES = 256;

/* Above 1, so that the backlog returns to the allowance before the next cycle marks it as live. */
static constexpr ptrdiff_t FINALIZERS_PER_REGISTRATION = 2;

static constexpr uint64_t MIN_TIMEOUT_NS = 10 * MILLISECOND;
/* Long enough for the other holders of the lock to reach their unlocks. */
static constexpr uint64_t UNLOCK_TIMEOUT_NS = 100 * MILLISECOND;
static constexpr uint64_t MAX_TIMEOUT_NS = 5 * SECOND;
static constexpr uint64_t OUT_OF_MEMORY_TIMEOUT_NS = SECOND;
static constexpr uint64_t MIN_POLL_INTERVAL_NS = 50 * MICROSECOND;
static constexpr uint64_t MAX_POLL_INTERVAL_NS = MILLISECOND;

/* A finalizer that starts this long into a wait counts as late. One that starts earlier may follow
 * a predecessor that had just released the waiting thread's lock. */
static constexpr uint64_t LATE_START_THRESHOLD_NS = MILLISECOND;

static constexpr unsigned MAX_BACKOFF_EXPONENT = 6;

/* Bounds the registrations that join a wait at an unlock which the thread may never reach. */
static constexpr size_t MAX_JOINED_BYTES = 4 * ALLOWANCE_BYTES;

/* Written in the last pause. */
static AO_t record_bytes = MIN_RECORD_BYTES; /* the mean that a record in the backlog retains */
static AO_t allowance_count;

/* Limits on the backlog. A timeout raises max_count, and a deferred wait is for target_count, which
 * is otherwise the same. Signed, and atomic: a lost update costs one wait too many or too few. */
static AO_t max_count, target_count;

static AO_t unlock_waiter_count; /* atomic: threads that are waiting at WAIT_SITE_UNLOCK */

/* The finalizers_get_started_count at which finalizer_backlog_drain last timed out. */
static AO_t started_count_at_timeout = SIZE_MAX;

static THREAD_LOCAL struct {
    uint64_t timeout_ns;  /* learned from late starts, or 0 */
    size_t started_count; /* as this thread last saw it */
    uint64_t stalled_ns;  /* in earlier waits that ended with started_count unchanged */
    size_t joined_bytes;  /* registered since its last WAIT_SITE_UNLOCK, while others waited */
    struct {
        unsigned backoff_exponent;
        unsigned skip_count; /* timeouts until a wait is deferred to this site again */
    } sites[WAIT_SITE_COUNT];
} waiter;

THREAD_LOCAL bool finalizer_backlog_is_wait_deferred[WAIT_SITE_COUNT];

static size_t load_limit(const AO_t *limit) {
    ptrdiff_t count = (ptrdiff_t)AO_load(limit);
    return max_size(count < 0 ? 0 : (size_t)count, AO_load(&allowance_count));
}

static void raise_limit(AO_t *limit, size_t old_count, size_t found_count) {
    AO_store(limit, min_size(load_limit(limit), old_count + allowance_count) + found_count);
}

void finalizer_backlog_end_cycle(size_t retained_bytes) {
    size_t old_count = finalizers_get_ready_count();
    size_t found_count = finalizers_make_ready();
    if (!found_count)
        return;
    size_t backlog_bytes = old_count * record_bytes + retained_bytes;
    AO_store(&record_bytes, max_size(backlog_bytes / (old_count + found_count), MIN_RECORD_BYTES));
    size_t allowance_bytes =
        min_size(ALLOWANCE_BYTES, option_get(&option_heap_limit) / HEAP_LIMIT_DIVISOR);
    AO_store(&allowance_count, allowance_bytes / record_bytes);
    raise_limit(&max_count, old_count, found_count);
    raise_limit(&target_count, old_count, found_count);
}

static bool is_within_limit(uintptr_t limit_address) {
    return finalizers_get_ready_count() <= load_limit((const AO_t *)limit_address);
}

/* A thread that waits after an unlock gains nothing if the next holder of that lock waits in it. */
static bool try_join_unlock_wait(void) {
    if (!AO_load(&unlock_waiter_count) || waiter.joined_bytes >= MAX_JOINED_BYTES)
        return false;
    waiter.joined_bytes += AO_load(&record_bytes);
    finalizer_backlog_is_wait_deferred[WAIT_SITE_UNLOCK] = true;
    return true;
}

static bool can_register(uintptr_t) {
    return try_join_unlock_wait() || is_within_limit((uintptr_t)&max_count);
}

bool finalizer_backlog_count_registration(void) {
    if (LIKELY(finalizers_get_ready_count() <= AO_load(&allowance_count)) ||
        !finalizer_thread_is_other())
        return false;
    AO_fetch_and_add(&max_count, (AO_t)-FINALIZERS_PER_REGISTRATION);
    AO_fetch_and_add(&target_count, (AO_t)-FINALIZERS_PER_REGISTRATION);
    return !can_register(0);
}

static void sleep_in_blocking_region(uint64_t duration_ns) {
    blocking_region_enter(thread_self->entry_stack_pointer);
    os_sleep(duration_ns);
    blocking_region_leave();
}

/* Returns whether a finalizer has started since the last call. The caller has slept for `waited_ns`
 * without seeing one start.
 */
static bool observe_progress(uint64_t waited_ns) {
    size_t started_count = finalizers_get_started_count();
    if (started_count == waiter.started_count)
        return false;
    if (waited_ns >= LATE_START_THRESHOLD_NS) {
        uint64_t interval_ns =
            (waiter.stalled_ns + waited_ns) / (started_count - waiter.started_count);
        waiter.timeout_ns = min_size(max_size(waiter.timeout_ns, 2 * interval_ns), MAX_TIMEOUT_NS);
    }
    waiter.started_count = started_count;
    waiter.stalled_ns = 0;
    return true;
}

/* Polls, so that the finalizer thread needs no wakeup protocol and runs a batch during each sleep.
 * Returns false if no finalizer starts within the timeout. Time is the sum of the requested sleeps,
 * so a pause or a stopped process does not count against the finalizers. */
static bool wait_until(bool (*condition)(size_t argument), size_t argument,
                       uint64_t min_timeout_ns) {
    observe_progress(0);
    uint64_t waited_ns = 0; /* since the wait began or a finalizer started */
    bool has_timed_out = false;
    while (!condition(argument) && !has_timed_out) {
        uint64_t interval_ns = min_size(MIN_POLL_INTERVAL_NS + waited_ns / 4, MAX_POLL_INTERVAL_NS);
        sleep_in_blocking_region(interval_ns);
        waited_ns += interval_ns;
        if (observe_progress(waited_ns))
            waited_ns = 0;
        has_timed_out = waited_ns >= max_size(min_timeout_ns, waiter.timeout_ns);
    }
    /* The bound keeps one long timeout from lengthening the next. */
    waiter.stalled_ns += min_size(waited_ns, MIN_TIMEOUT_NS);
    if (has_timed_out)
        waiter.timeout_ns = 0;
    return !has_timed_out;
}

/* Lets the backlog grow by ALLOWANCE_BYTES from its current size. */
static void grant_allowance(void) {
    AO_store(&max_count, finalizers_get_ready_count() + ALLOWANCE_BYTES / AO_load(&record_bytes));
}

void finalizer_backlog_throttle(void) {
    finalizer_thread_notify();
    if (wait_until(can_register, 0, MIN_TIMEOUT_NS))
        return;
    grant_allowance();
    for (enum wait_site site = 0; site < WAIT_SITE_COUNT; site++) {
        if (waiter.sites[site].skip_count)
            waiter.sites[site].skip_count--;
        else
            finalizer_backlog_is_wait_deferred[site] = true;
    }
}

static uintptr_t run_deferred_wait(uintptr_t site, uintptr_t) {
    auto backoff = &waiter.sites[site];
    bool is_at_unlock = site == WAIT_SITE_UNLOCK;
    if (is_at_unlock)
        waiter.joined_bytes = 0;
    AO_fetch_and_add(&unlock_waiter_count, is_at_unlock);
    if (wait_until(is_within_limit, (uintptr_t)&target_count,
                   is_at_unlock ? UNLOCK_TIMEOUT_NS : MIN_TIMEOUT_NS)) {
        backoff->backoff_exponent = 0;
        grant_allowance();
    } else {
        backoff->backoff_exponent += backoff->backoff_exponent < MAX_BACKOFF_EXPONENT;
        backoff->skip_count = 1U << backoff->backoff_exponent;
    }
    AO_fetch_and_add(&unlock_waiter_count, -(AO_t)is_at_unlock);
    return 0;
}

/* An unlock may be in malloc, fork, a trace function, a pause, a blocking region or another slow
 * path. */
void finalizer_backlog_resume_wait(enum wait_site site) {
    struct thread *self = thread_self;
    if (!self || !self->mutator || self->mutator->fast.in_critical_section ||
        thread_locks.held_ranks || thread_locks.fork_phase ||
        AO_int_load(&self->state) != THREAD_RUNNING || AO_int_load(&world_lock.state) != LOCK_FREE)
        return;
    finalizer_backlog_is_wait_deferred[site] = false;
    uintptr_t entry_stack_pointer = self->entry_stack_pointer;
    thread_enter_collector(site, 0, run_deferred_wait);
    thread_restore_entry(entry_stack_pointer);
}

static bool have_finalizers_run(size_t expected_count) {
    size_t started_count = finalizers_get_started_count();
    return started_count > expected_count ||
           ((started_count == expected_count || !finalizers_get_ready_count()) &&
            !finalizer_thread_is_busy());
}

void finalizer_backlog_drain(void) {
    if (!finalizer_thread_is_other())
        return;
    finalizer_thread_notify();
    /* In this order, a concurrent dequeue can only make the sum too high. */
    size_t ready_count = finalizers_get_ready_count();
    size_t started_count = finalizers_get_started_count();
    /* A program that handles failures must not wait in full for each, on one blocked finalizer. */
    uint64_t timeout_ns = started_count == AO_load(&started_count_at_timeout)
                              ? MIN_TIMEOUT_NS
                              : OUT_OF_MEMORY_TIMEOUT_NS;
    if (!wait_until(have_finalizers_run, started_count + ready_count, timeout_ns))
        AO_store(&started_count_at_timeout, finalizers_get_started_count());
}

void finalizer_backlog_reset_after_fork(void) {
    unlock_waiter_count = 0;
}
