#include "gc/policy.h"

#include "gc/barrier/uffd_wp.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/span.h"
#include "gc/pacer/trigger.h"
#include "gc/threads/thread.h"

/* Two threads mark this much in about half a millisecond. The pauses of a tracked cycle alone would
 * take as long. */
static constexpr size_t TRACKING_WORK_THRESHOLD = 250000;

/* Tracking is unprofitable if the remark work exceeds the concurrent work divided by this. */
static constexpr size_t REMARK_WORK_DIVISOR = 8;

static constexpr unsigned MAX_BACKOFF_EXPONENT = 6;

struct gc_policy gc_policy;

/* Once the program's threads have exited, only a worker can end the cycle. */
bool policy_allows_worker_pauses(void) {
    return !AO_load(&gc_policy.has_synchronous_pauses) ||
           (!thread_count_attached() && phase_load_state() != GC_STATE_IDLE);
}

/* stress=1 uses both modes. */
static bool should_track_writes(void) {
    bool is_profitable = option_get(&option_stress)
                             ? ++gc_policy.stress_cycle_count % 5
                             : trigger_estimate_full_work() >= TRACKING_WORK_THRESHOLD &&
                                   !gc_policy.remaining_stopped_cycles;
    gc_policy.remaining_stopped_cycles -= gc_policy.remaining_stopped_cycles > 0;
    size_t setting = option_get(&option_track_writes);
    return (setting == OPTION_OFF ? is_profitable : setting) && uffd_wp_is_available();
}

/* Conservative objects are written without a barrier. One that is allocated after a snapshot is
 * black, so only those that exist now matter. */
enum marking_mode policy_choose_marking_mode(void) {
    size_t collector = option_get(&option_collector);
    if (collector == COLLECTOR_STW)
        return MARKING_STOPPED;
    if (gc_span_count_conservative())
        return should_track_writes() ? MARKING_TRACKED : MARKING_STOPPED;
    return collector == COLLECTOR_INSERTION  ? MARKING_INSERTION
           : collector == COLLECTOR_DELETION ? MARKING_DELETION
                                             : MARKING_HYBRID;
}

/* A program that writes to its whole heap takes a fault on every page in each precleaning pass, and
 * still gets a long pause. The measure is work, since time also depends on the machine's load. */
void policy_observe_tracked_cycle(size_t concurrent_work, size_t remark_work) {
    unsigned exponent = gc_policy.tracking_backoff_exponent;
    bool is_profitable = remark_work * REMARK_WORK_DIVISOR <= concurrent_work;
    exponent = is_profitable ? 0 : exponent + (exponent < MAX_BACKOFF_EXPONENT);
    gc_policy.tracking_backoff_exponent = exponent;
    gc_policy.remaining_stopped_cycles = exponent > 1 ? 1U << exponent : 0;
}
