#include "gc/cycle_trace.h"

#include "base/trace/trace.h"
#include "gc/pacer/trigger.h"

static AO_t freed_bytes;    /* total_bytes minus the heap's size; written under the world lock */
static AO_t next_sample_ns; /* atomic */

void cycle_trace_emit_pause(uint64_t duration_ns) {
    uint64_t end_ns = trace_begin_work();
    trace_emit_slice(TRACK_PAUSES, "pause", end_ns - duration_ns, end_ns, nullptr);
}

static void emit_goal(uint64_t time_ns, size_t goal_bytes) {
    if (goal_bytes != PACER_NONE)
        trace_emit_counter(TRACK_GOAL, time_ns, goal_bytes);
}

void cycle_trace_emit_cycle(const struct cycle_record *record) {
    AO_store(&freed_bytes,
             saturating_sub(AO_load(&trigger_counters.total_bytes), trigger_get_heap_bytes()));
    if (!trace_is_enabled())
        return;
    const struct trace_annotation annotations[] = {
        {"number", record->number},
        {"heap_start", record->start_heap_bytes},
        {"heap_end", record->end_heap_bytes},
        {"live", record->marked_bytes},
        {"goal", min_size(record->plan.full_goal_bytes, PTRDIFF_MAX)},
        {"stacks", record->roots.stack_bytes},
        {"globals", record->roots.global_bytes},
        {"first_pause_ns", record->first_pause_ns},
        {"last_pause_ns", record->last_pause_ns},
        {"assist_ns", record->totals.assist_time_ns},
        {"background_ns", record->totals.background_time_ns},
        {"procs", option_get_max_procs()},
        {"minor", record->plan.is_minor},
        {"forced", record->is_forced},
        {"stopped", record->mode == MARKING_STOPPED},
        {"tracked", record->mode == MARKING_TRACKED},
        {"insertion", record->mode == MARKING_INSERTION},
        {"deletion", record->mode == MARKING_DELETION},
        {},
    };
    trace_emit_slice(TRACK_CYCLES, "cycle", record->start_ns, record->end_ns, annotations);
    trace_emit_counter(TRACK_HEAP, record->start_ns, record->start_heap_bytes);
    trace_emit_counter(TRACK_HEAP, record->end_ns, record->end_heap_bytes);
    trace_emit_counter(TRACK_HEAP, record->end_ns + 1, trigger_get_heap_bytes());
    emit_goal(record->start_ns, record->plan.full_goal_bytes);
    emit_goal(record->end_ns, trigger_get_plan()->full_goal_bytes);
}

void cycle_trace_sample_heap(size_t total_bytes, uint64_t now_ns) {
    uint64_t due_ns = AO_load(&next_sample_ns);
    if (now_ns >= due_ns && AO_compare_and_swap(&next_sample_ns, due_ns, now_ns + MILLISECOND))
        trace_emit_counter(TRACK_HEAP, now_ns, saturating_sub(total_bytes, AO_load(&freed_bytes)));
}
