#include "gc/card_timeout.h"

#include "gc/heap/mutator.h"
#include "gc/pacer/trigger.h"
#include "gc/policy.h"
#include "gc/statistics.h"
#include "gc/threads/pause.h"
#include "gc/threads/stop_the_world.h"

static constexpr unsigned TIMEOUT_IN_FULL_MARKINGS = 16;
static constexpr uint64_t MIN_TIMEOUT_NS = 10 * MILLISECOND;

/* Under the world lock. */
static struct {
    uint64_t full_marking_ns;
    uint64_t deadline_ns;
    bool is_timer_set;
} state;

void card_timeout_restart(const struct cycle_stats *stats) {
    if (!stats->is_minor)
        state.full_marking_ns = stats->collector_cpu_ns;
    state.deadline_ns =
        os_now_ns() + max_size(MIN_TIMEOUT_NS, TIMEOUT_IN_FULL_MARKINGS * state.full_marking_ns);
}

bool card_timeout_needs_worker(void) {
    return phase.card_marking_enabled && !state.is_timer_set;
}

static bool disable_cards_if_expired(uintptr_t timeout_ns_address) {
    /* A program with synchronous pauses is a libgc client, which runs no barrier. */
    if (!policy_allows_worker_pauses()) {
        state.is_timer_set = true;
        return true;
    }
    uint64_t start_ns = os_now_ns();
    if (phase.card_marking_enabled && !phase_is_marking() && start_ns >= state.deadline_ns &&
        world_can_stop(STOP_MUTATORS)) {
        if (world_stop(STOP_MUTATORS)) {
            phase.card_marking_enabled = false;
            mutators_update_barriers();
        }
        world_resume();
        statistics_record_pause(os_now_ns() - start_ns);
        trigger_update();
    }
    state.is_timer_set = phase.card_marking_enabled;
    if (phase.card_marking_enabled)
        *(uint64_t *)timeout_ns_address =
            max_size(saturating_sub(state.deadline_ns, start_ns), MIN_TIMEOUT_NS);
    return true;
}

uint64_t card_timeout_poll(void) {
    /* A worker that waited for the lock could not help a cycle that marks in its pause. */
    if (AO_int_load(&world_lock.state) != LOCK_FREE)
        return MIN_TIMEOUT_NS;
    uint64_t timeout_ns = OS_NO_TIMEOUT;
    pause_with_locks(false, disable_cards_if_expired, (uintptr_t)&timeout_ns);
    return timeout_ns;
}
