#include "gc/client/cycles.h"

#include <dusk/control.h>
#include <dusk/new.h>

#include "base/os.h"
#include "gc/cycle.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/mutator.h"
#include "gc/heap/sweep.h"
#include "gc/pacer/trigger.h"
#include "gc/policy.h"
#include "gc/threads/stop_the_world.h"
#include "gc/worker_pool.h"
#include "gc/workers.h"

/* With threads, Crystal's start callback works only once its first few objects exist. */
static constexpr size_t STRESS_DELAY_BYTES = 256 * KIB;

void client_install(const struct gc_client *callbacks) {
    dusk_disable_collection();
    void *conservative_object = dusk_gc_malloc(1);
    client_lock_world();
    client_register(callbacks, conservative_object);
    AO_store(&gc_policy.has_synchronous_pauses, true);
    AO_ptr_store(&gc_policy.client_disable_count, callbacks->disable_count);
    trigger_delay_stress(STRESS_DELAY_BYTES);
    client_unlock_world();
    dusk_enable_collection();
}

void client_lock_world(void) {
    mutator_get_current();
    lock_acquire_unranked(&world_lock);
}

void client_unlock_world(void) {
    lock_release_unranked(&world_lock);
}

bool client_try_lock_world(void) {
    mutator_get_current();
    return lock_try_unranked(&world_lock);
}

static uint64_t saved_signal_mask; /* under the world lock */

bool client_try_stop_world(void) {
    if (!world_can_stop(STOP_ALL))
        return false;
    saved_signal_mask = os_mask_signals(SIG_BLOCK, PROGRAM_SIGNALS);
    client_observe_stops(false);
    bool is_stopped = world_stop(STOP_ALL);
    client_observe_stops(true);
    if (!is_stopped)
        client_resume_world();
    return is_stopped;
}

void client_resume_world(void) {
    world_resume();
    os_mask_signals(SIG_SETMASK, saved_signal_mask);
}

void client_defer_workers(void) {
    AO_store(&gc_policy.defers_workers, true);
}

size_t client_start_workers(void) {
    AO_store(&gc_policy.defers_workers, false);
    mutator_get_current();
    worker_pool_start_missing();
    return workers_get_count();
}

static uintptr_t start_cycle(uintptr_t, uintptr_t) {
    mutator_get_current();
    uint64_t count = cycle_get_count();
    for (unsigned backoff_count = 0; sweep_count_remaining() && cycle_get_count() == count;)
        cycle_advance(&backoff_count);
    return cycle_try_start(CAUSE_PACED, count);
}

void client_request_cycle(void) {
    if (!cycle_is_marking() && option_get(&option_gc_percent) != OPTION_OFF)
        thread_enter_collector(0, 0, start_cycle);
}

static uintptr_t advance_marking(uintptr_t, uintptr_t) {
    unsigned backoff_count = 0;
    mutator_get_current();
    cycle_advance(&backoff_count);
    return cycle_is_marking();
}

bool client_advance_marking(void) {
    return cycle_is_marking() && policy_allows_termination() &&
           thread_enter_collector(0, 0, advance_marking);
}

bool client_is_collection_enabled(void) {
    return policy_allows_cycles();
}
