#include "gc/pacing.h"

#include <sched.h>

#include "base/os.h"
#include "base/trace/trace.h"
#include "gc/cycle.h"
#include "gc/cycle_trace.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/sweep.h"
#include "gc/mark/mark_queue.h"
#include "gc/pacer/prefault.h"
#include "gc/pacer/trigger.h"
#include "gc/policy.h"
#include "gc/threads/stop_the_world.h"
#include "gc/weak/finalizer_backlog.h"
#include "gc/worker_pool.h"
#include "gc/workers.h"

static constexpr size_t GROWTH_STEP_BYTES = 64 * MIB;
static constexpr uint64_t DELAY_PER_GROWTH_STEP_NS = 50 * MICROSECOND;
static constexpr uint64_t MAX_GROWTH_DELAY_NS = MILLISECOND;

/* While pauses fail, the thread that holds them up may be waiting for this one. */
static bool is_cycle_terminable(uint64_t cycle_number) {
    return cycle_is_marking() && cycle_get_count() == cycle_number && !world_is_failing() &&
           policy_allows_termination();
}

static bool is_sweep_incomplete(uint64_t) {
    return sweep_count_remaining();
}

/* Past the hard goal, allocation waits for the current phase of the cycle. */
static inline void stall_past_hard_goal(size_t total_bytes,
                                        bool (*is_phase_active)(uint64_t cycle_number)) {
    uint64_t cycle_number = cycle_get_count();
    uint64_t start_ns = 0;
    for (unsigned backoff_count = 0; total_bytes >= AO_load(&trigger_counters.hard_goal_bytes) &&
                                     is_phase_active(cycle_number);) {
        start_ns = start_ns ?: trace_begin_work();
        cycle_advance(&backoff_count);
    }
    trace_end_work("stall", start_ns, 0);
}

/* A thread that holds pauses up is often only waiting for a core. If it is not, nothing is freed,
 * so each step sleeps for longer as the heap grows past its hard goal. */
static void limit_growth_without_pauses(size_t total_bytes) {
    size_t excess_bytes = saturating_sub(total_bytes, AO_load(&trigger_counters.hard_goal_bytes));
    uint64_t delay_ns = excess_bytes / GROWTH_STEP_BYTES * DELAY_PER_GROWTH_STEP_NS;
    if (delay_ns)
        os_sleep(min_size(delay_ns, MAX_GROWTH_DELAY_NS));
    else if (excess_bytes)
        sched_yield();
}

/* Returns the new trigger_counters.total_bytes. */
static size_t report_allocation(struct mutator *self) {
    dusk_enter_critical_section_(&self->fast);
    size_t unreported_bytes = self->unreported_bytes;
    self->unreported_bytes = 0;
    size_t old_total_bytes = AO_fetch_and_add(&trigger_counters.total_bytes, unreported_bytes);
    dusk_leave_critical_section_(&self->fast);
    return old_total_bytes + unreported_bytes;
}

void pacing_run_step(struct mutator *self, size_t upcoming_bytes) {
    if (UNLIKELY(finalizer_backlog_is_wait_deferred[WAIT_SITE_ALLOCATION]))
        finalizer_backlog_resume_wait(WAIT_SITE_ALLOCATION);
    size_t total_bytes = report_allocation(self) + upcoming_bytes;
    uint64_t now_ns = os_now_ns();
    AO_store(&self->last_paced_ns, now_ns);
    if (trace_is_enabled())
        cycle_trace_sample_heap(total_bytes, now_ns);
    worker_pool_start_missing();
    if (prefault_request_if_needed())
        workers_wake(WAKE_ONE);
    assist_scavenge(upcoming_bytes);

    uint64_t count = cycle_get_count();
    if (!cycle_is_marking()) {
        stall_past_hard_goal(total_bytes, is_sweep_incomplete);
        assist_sweep(total_bytes, upcoming_bytes);
        if (total_bytes < AO_load(&trigger_counters.trigger_bytes) || sweep_count_remaining())
            return;
        cycle_try_start(CAUSE_PACED, count);
    }
    stall_past_hard_goal(total_bytes, is_cycle_terminable);
    if (UNLIKELY(world_is_failing()))
        limit_growth_without_pauses(total_bytes);
    /* If workers take no pauses, only assists can run cycles back to back for stress=1. */
    assist_mark(total_bytes, upcoming_bytes,
                UNLIKELY(option_get(&option_stress)) && !policy_allows_worker_pauses());
    if (cycle_is_marking() && mark_queue_is_drained_hint())
        cycle_try_finish();
}
