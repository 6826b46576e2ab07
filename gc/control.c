#include "gc/control.h"

#include <dusk/new.h>

#include "gc/cycle.h"
#include "gc/pacer/external_memory.h"
#include "gc/pacing.h"
#include "gc/policy.h"
#include "gc/threads/pause.h"
#include "gc/worker_pool.h"
#include "gc/workers.h"

/* This thread's part of gc_policy.disable_count. */
static THREAD_LOCAL size_t thread_disable_count;

static uintptr_t collect(uintptr_t, uintptr_t) {
    mutator_get_current();
    worker_pool_start_missing();
    cycle_collect_full();
    workers_wake(WAKE_ONE);
    return 0;
}

void dusk_collect(void) {
    thread_enter_collector(0, 0, collect);
}

/* A cycle that cannot end, because some thread does not stop, is suspended instead. */
static bool is_cycle_inactive(uintptr_t should_suspend) {
    if (should_suspend && phase_is_marking())
        AO_store(&gc_policy.is_cycle_suspended, true);
    return !phase_is_marking() || gc_policy.is_cycle_suspended;
}

/* A first pause reads disable_count under the world lock. So once this thread has held that lock
 * and found no marking, no cycle can begin. */
static uintptr_t disable_collection(uintptr_t, uintptr_t) {
    mutator_get_current();
    thread_disable_count++;
    AO_fetch_and_add1_full(&gc_policy.disable_count);
    for (unsigned backoff_count = 0;; cycle_advance(&backoff_count)) {
        bool should_suspend = pause_has_timed_out(backoff_count) || !policy_allows_termination();
        if ((should_suspend || !cycle_is_marking()) &&
            pause_with_locks(false, is_cycle_inactive, should_suspend))
            return 0;
    }
}

void dusk_disable_collection(void) {
    thread_enter_collector(0, 0, disable_collection);
}

void dusk_enable_collection(void) {
    if (AO_fetch_and_sub1_full(&gc_policy.disable_count) == 0)
        fatal("dusk_enable_collection: collection is not disabled; match each call with an earlier "
              "dusk_disable_collection");
    thread_disable_count -= thread_disable_count > 0;
}

void control_reset_after_fork(void) {
    gc_policy.disable_count = min_size(gc_policy.disable_count, thread_disable_count);
}

static uintptr_t count_as_allocation(uintptr_t size, uintptr_t) {
    struct mutator *self = mutator_get_current();
    if (pacing_is_due(self, size))
        pacing_run_step(self, size);
    dusk_enter_critical_section_(&self->fast);
    self->unreported_bytes += size;
    dusk_leave_critical_section_(&self->fast);
    return 0;
}

void dusk_add_external(size_t size) {
    external_memory_add(size);
    thread_enter_collector(size, 0, count_as_allocation);
}
