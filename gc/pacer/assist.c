#include "gc/pacer/assist.h"

#include "alloc/pages/mheap.h"
#include "alloc/pages/scavenger.h"
#include "base/trace/trace.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/sweep.h"
#include "gc/mark/mark.h"
#include "gc/pacer/trigger.h"

/* One slice nearly always suffices. Several are still better than reaching hard_goal_bytes, where
 * allocation waits for the cycle to end. */
static constexpr size_t MAX_SLICES_PER_INTERVAL = 4;

static size_t get_max_slice_count(size_t upcoming_bytes) {
    return MAX_SLICES_PER_INTERVAL * (1 + upcoming_bytes / ASSIST_INTERVAL_BYTES);
}

static bool is_marking_behind(size_t total_bytes) {
    size_t start_bytes = AO_load(&trigger_counters.cycle_start_bytes);
    size_t completed_work = mark_queue_get_work_done();
    return completed_work < pacer_get_work_target(
                                AO_load(&trigger_counters.expected_work), completed_work,
                                saturating_sub(total_bytes, start_bytes),
                                saturating_sub(AO_load(&trigger_counters.goal_bytes), start_bytes));
}

void assist_mark(size_t total_bytes, size_t upcoming_bytes, bool is_unconditional) {
    uint64_t start_ns = 0;
    for (size_t slice_count = get_max_slice_count(upcoming_bytes);
         slice_count && phase_load_state() != GC_STATE_IDLE &&
         (is_unconditional || is_marking_behind(total_bytes));
         slice_count--) {
        start_ns = start_ns ?: trace_begin_work();
        if (!mark_run_slice(WORK_SLICE_NS))
            break;
    }
    trace_end_work("assist", start_ns, MICROSECOND);
}

/* Allocation sweeps the spans that it needs, and workers normally sweep the rest. If they do not,
 * the count of unswept spans must fall linearly to 0 over the second half of the allocation from
 * sweep_start_bytes to trigger_bytes. */
static bool is_sweeping_behind(size_t total_bytes) {
    size_t trigger_bytes = AO_load(&trigger_counters.trigger_bytes);
    double half_distance_bytes =
        (double)saturating_sub(trigger_bytes, AO_load(&trigger_counters.sweep_start_bytes)) / 2;
    return (double)sweep_count_remaining() * half_distance_bytes >=
           (double)AO_load(&trigger_counters.sweep_span_count) *
               (double)saturating_sub(trigger_bytes, total_bytes);
}

void assist_sweep(size_t total_bytes, size_t upcoming_bytes) {
    uint64_t start_ns = 0;
    for (size_t slice_count = get_max_slice_count(upcoming_bytes);
         slice_count && sweep_count_remaining() && is_sweeping_behind(total_bytes); slice_count--) {
        start_ns = start_ns ?: trace_begin_work();
        if (!sweep_run_slice())
            break;
    }
    trace_end_work("sweep", start_ns, MICROSECOND);
}

/* Free resident pages count against the limit, and a worker may release them too late. */
void assist_scavenge(size_t upcoming_bytes) {
    size_t resident_bytes =
        AO_load(&mheap_counts.in_use_bytes) + AO_load(&mheap_counts.retained_bytes);
    if (UNLIKELY(resident_bytes > option_get(&option_memory_limit)))
        scavenger_release_excess(max_size(upcoming_bytes, 4 * ASSIST_INTERVAL_BYTES));
}
