#include "gc/worker_loop.h"

#include <sched.h>

#include "alloc/pages/scavenger.h"
#include "base/os.h"
#include "base/trace/trace.h"
#include "gc/card_timeout.h"
#include "gc/cycle.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/mutator.h"
#include "gc/heap/sweep.h"
#include "gc/mark/mark.h"
#include "gc/pacer/prefault.h"
#include "gc/policy.h"
#include "gc/workers.h"

/* A mutator that ends the cycle sends one signal fewer, so a worker leaves it this long to. */
static constexpr uint64_t TERMINATION_DELAY_NS = 200 * MICROSECOND;

static constexpr uint64_t SPIN_TIMEOUT_NS = 300 * MICROSECOND;
static constexpr uint64_t POLL_INTERVAL_NS = 500 * MICROSECOND;

/* A mutator is active for this long after it allocates: twice the wait for a shared core. */
static constexpr uint64_t ACTIVITY_WINDOW_NS = 8 * MILLISECOND;

/* Under stress=1, the time that the program gets between one cycle and the next. */
static constexpr uint64_t STRESS_INTERVAL_NS = 100 * MICROSECOND;

static constexpr size_t SCAVENGE_SLICE_BYTES = 2 * MIB;

static AO_t marking_worker_count; /* atomic */

/* Any worker refreshes it, without a lock. */
static struct {
    AO_t count, expiry_ns;
} active_mutators;

/* Thread records are never unmapped, so an estimate needs no lock. It is cached for 32 times as
 * long as it took to compute. */
static size_t estimate_active_mutator_count(void) {
    uint64_t now_ns = os_now_ns();
    if (now_ns >= AO_load(&active_mutators.expiry_ns)) {
        size_t count = 0;
        FOR_EACH_THREAD(thread) {
            const struct mutator *mutator = AO_ptr_load(&thread->mutator);
            count += mutator && AO_int_load(&thread->state) == THREAD_RUNNING &&
                     AO_load(&mutator->last_paced_ns) + ACTIVITY_WINDOW_NS > now_ns;
        }
        AO_store(&active_mutators.count, count);
        AO_store(&active_mutators.expiry_ns,
                 now_ns + min_size(32 * (os_now_ns() - now_ns), ACTIVITY_WINDOW_NS));
    }
    return AO_load(&active_mutators.count);
}

/* Workers with a lower index get a core first. */
static bool has_idle_core(size_t worker_index) {
    return estimate_active_mutator_count() + worker_index < option_get_max_procs();
}

static bool run_mark_slice(void) {
    uint64_t start_ns = trace_begin_work();
    bool has_worked = mark_run_slice(WORK_SLICE_NS);
    if (has_worked)
        trace_end_work("background mark", start_ns, 0);
    return has_worked;
}

static bool run_sweep_slice(void) {
    uint64_t start_ns = trace_begin_work();
    bool has_worked = sweep_run_slice();
    if (has_worked)
        trace_end_work("background sweep", start_ns, 0);
    return has_worked;
}

/* Returns when the cycle ends, or this worker has no core. */
static void mark_in_background(size_t worker_index) {
    uint64_t last_work_ns = os_now_ns();
    while (cycle_is_marking() && has_idle_core(worker_index)) {
        unsigned epoch = workers_get_wakeup_epoch();
        if (prefault_handle_request() || run_mark_slice()) {
            last_work_ns = os_now_ns();
            if (workers_are_sleeping() && !mark_queue_is_empty() &&
                has_idle_core(AO_load(&marking_worker_count)))
                workers_wake(WAKE_ONE);
        }
        uint64_t idle_ns = os_now_ns() - last_work_ns;
        if (idle_ns >= TERMINATION_DELAY_NS && cycle_try_finish())
            return;
        if (idle_ns < SPIN_TIMEOUT_NS)
            sched_yield();
        else
            workers_sleep(epoch, policy_allows_worker_pauses() ? POLL_INTERVAL_NS : idle_ns);
    }
}

bool worker_do_cycle_work(unsigned epoch) {
    if (cycle_is_marking()) {
        mark_in_background(AO_fetch_and_add1(&marking_worker_count));
        AO_fetch_and_sub1(&marking_worker_count);
        if (cycle_is_marking())
            workers_sleep(epoch, POLL_INTERVAL_NS);
    } else if ((has_idle_core(0) && (prefault_handle_request() || run_sweep_slice())) ||
               scavenger_release_excess(SCAVENGE_SLICE_BYTES)) {
        sched_yield();
    } else if (sweep_count_remaining()) {
        workers_sleep(epoch, POLL_INTERVAL_NS);
    } else {
        return false;
    }
    return true;
}

/* Starts a cycle if idle_cycle or stress=1 calls for one. Returns the time until the next is due.
 */
static uint64_t poll_periodic_cycle(void) {
    if (!policy_allows_worker_pauses())
        return OS_NO_TIMEOUT;
    if (option_get(&option_stress)) {
        cycle_try_start(CAUSE_PACED, cycle_get_count());
        return 0;
    }
    size_t period_ns = option_get(&option_idle_cycle);
    if (period_ns == OPTION_OFF || option_get(&option_gc_percent) == OPTION_OFF)
        return OS_NO_TIMEOUT;
    uint64_t remaining_ns = saturating_sub(cycle_get_last_full_ns() + period_ns, os_now_ns());
    if (remaining_ns)
        return remaining_ns;
    return cycle_try_start(CAUSE_FORCED, cycle_get_count()) ? 0 : MILLISECOND;
}

void worker_do_idle_work(unsigned epoch) {
    mark_queue_trim();
    if (option_get(&option_stress))
        os_sleep(STRESS_INTERVAL_NS);
    uint64_t timeout_ns = card_timeout_poll();
    timeout_ns = min_size(timeout_ns, poll_periodic_cycle());
    if (timeout_ns)
        workers_sleep(epoch, timeout_ns);
}

void worker_loop_reset_after_fork(void) {
    marking_worker_count = 0;
}
