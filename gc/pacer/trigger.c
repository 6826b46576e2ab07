#include "gc/pacer/trigger.h"

#include "alloc/pages/mheap.h"
#include "alloc/pages/scavenger.h"
#include "base/metadata.h"
#include "base/os.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/mutator.h"
#include "gc/mark/mark_queue.h"
#include "gc/pacer/external_memory.h"

/* A cycle that starts past its goal still gets a runway of the heap size divided by this. */
static constexpr size_t MIN_RUNWAY_DIVISOR = 64;

struct trigger_counters trigger_counters;

/* Under the world lock. */
static struct trigger_state {
    struct pacer pacer;
    struct cycle_plan plan;

    /* Values of total_bytes. */
    size_t last_snapshot_bytes; /* at the snapshot of the last cycle that has ended */
    size_t snapshot_bytes;      /* at that of the cycle that is marking */

    size_t page_bytes_at_end;   /* in collected spans, as the last cycle ended */
    size_t fragmentation_bytes; /* the part of those that allocation could not use */

    uint64_t last_process_cpu_ns;
    uint64_t start_ns, last_start_ns;

    /* For stress=1. */
    size_t stress_trigger_bytes;
    unsigned stress_plan_count;
} state;

size_t trigger_get_unreported_bytes(void) {
    return thread_self && thread_self->mutator ? thread_self->mutator->unreported_bytes : 0;
}

size_t trigger_get_limit_bytes(void) {
    return min_size(option_get(&option_memory_limit), option_get(&option_heap_limit));
}

size_t trigger_get_heap_bytes(void) {
    return state.pacer.last.marked_bytes + AO_load(&trigger_counters.total_bytes) -
           state.last_snapshot_bytes;
}

const struct cycle_plan *trigger_get_plan(void) {
    return &state.plan;
}

static size_t convert_to_total_bytes(size_t heap_bytes) {
    return heap_bytes == PACER_NONE ? PACER_NONE
                                    : state.last_snapshot_bytes +
                                          saturating_sub(heap_bytes, state.pacer.last.marked_bytes);
}

/* The world is stopped. Returns the exact total_bytes. */
static size_t flush_total_bytes(void) {
    size_t unreported_bytes = mutators_take_unreported_bytes();
    return AO_fetch_and_add(&trigger_counters.total_bytes, unreported_bytes) + unreported_bytes;
}

/* Free slots are fragmentation only if the program has needed new pages in spite of them. Otherwise
 * a lower goal would leave more of them unused, and that would lower the goal again. */
static void measure_fragmentation(void) {
    size_t page_bytes = AO_load(&mheap_counts.collected_bytes);
    size_t unused_bytes = saturating_sub(page_bytes, trigger_get_heap_bytes());
    state.fragmentation_bytes = page_bytes > state.page_bytes_at_end
                                    ? unused_bytes
                                    : min_size(state.fragmentation_bytes, unused_bytes);
    state.page_bytes_at_end = page_bytes;
}

static struct pacer_settings read_settings(void) {
    size_t limit_bytes = trigger_get_limit_bytes();
    size_t malloc_bytes =
        saturating_sub(AO_load(&mheap_counts.in_use_bytes), AO_load(&mheap_counts.collected_bytes));
    /* Metadata grows with the heap: the mark bytes of the smallest objects alone take 1/16. */
    size_t future_metadata_bytes =
        limit_bytes == PACER_NONE
            ? 0
            : saturating_sub(limit_bytes, malloc_bytes + state.page_bytes_at_end) / 14;
    return (struct pacer_settings){
        .gc_percent = option_get(&option_gc_percent),
        .limit_bytes = limit_bytes,
        /* External memory may come from dusk's malloc, and must not count twice. */
        .overhead_bytes = max_size(malloc_bytes, external_memory_get_bytes()) +
                          state.fragmentation_bytes + future_metadata_bytes +
                          metadata_get_mapped_bytes() + mark_queue_get_mapped_bytes(),
        .is_generational = option_get(&option_generational),
        .is_stop_the_world = option_get(&option_collector) == COLLECTOR_STW,
        .min_goal_bytes = option_get(&option_min_heap),
    };
}

/* A fixed sequence, with consecutive minor cycles and consecutive full ones. */
static bool choose_minor_under_stress(void) {
    return 0x2d7 >> state.stress_plan_count++ % 12 & 1;
}

void trigger_update(void) {
    struct pacer_settings settings = read_settings();
    struct cycle_plan *plan = &state.plan;
    *plan = pacer_plan_cycle(&state.pacer, &settings, phase.card_marking_enabled);
    if (option_get(&option_stress)) {
        plan->is_minor = phase.card_marking_enabled && choose_minor_under_stress();
        plan->trigger_bytes = state.stress_trigger_bytes;
    }
    AO_store(&trigger_counters.trigger_bytes, convert_to_total_bytes(plan->trigger_bytes));
    AO_store(&trigger_counters.goal_bytes, convert_to_total_bytes(plan->goal_bytes));
    AO_store(&trigger_counters.hard_goal_bytes, convert_to_total_bytes(plan->hard_goal_bytes));
    size_t expected_heap_bytes = plan->full_goal_bytes == PACER_NONE
                                     ? 2 * state.pacer.last.marked_bytes
                                     : plan->full_goal_bytes;
    scavenger_expect_collected(expected_heap_bytes + expected_heap_bytes / 8);
}

void trigger_delay_stress(size_t heap_bytes) {
    state.stress_trigger_bytes = heap_bytes;
    trigger_update();
}

bool trigger_begin_cycle(bool may_be_minor) {
    size_t total_bytes = flush_total_bytes();
    struct pacer_settings settings = read_settings();
    struct cycle_plan *plan = &state.plan;
    if (plan->is_minor && !may_be_minor)
        *plan = pacer_plan_cycle(&state.pacer, &settings, false);
    size_t min_runway_bytes = max_size(trigger_get_heap_bytes() / MIN_RUNWAY_DIVISOR, 64 * KIB);
    state.last_start_ns = state.start_ns;
    state.start_ns = os_now_ns();
    state.stress_trigger_bytes = 0;
    /* Release: a reader of this value sees at least as large a total_bytes. Pairs with
     * client_get_heap_stats. */
    AO_store_release(&trigger_counters.cycle_start_bytes, total_bytes);
    AO_store(&trigger_counters.goal_bytes,
             max_size(convert_to_total_bytes(plan->goal_bytes), total_bytes + min_runway_bytes));
    AO_store(&trigger_counters.hard_goal_bytes,
             max_size(convert_to_total_bytes(plan->hard_goal_bytes),
                      total_bytes + 2 * min_runway_bytes));
    AO_store(&trigger_counters.expected_work, plan->expected_work);
    return option_get(&option_stress) ? settings.is_generational
                                      : pacer_should_mark_cards(&state.pacer, &settings);
}

void trigger_record_snapshot(void) {
    state.snapshot_bytes = flush_total_bytes();
}

size_t trigger_estimate_full_work(void) {
    return max_size(state.pacer.last_full.work, state.plan.is_minor ? 0 : state.plan.expected_work);
}

void trigger_end_cycle(struct cycle_stats *stats) {
    size_t total_bytes = flush_total_bytes();
    measure_fragmentation();
    struct pacer_settings settings = read_settings();
    stats->marked_bytes += stats->is_minor ? state.pacer.last.marked_bytes : 0;
    stats->allocated_black_bytes = total_bytes - state.snapshot_bytes;
    stats->allocated_white_bytes = state.snapshot_bytes - trigger_counters.cycle_start_bytes;
    stats->allocated_bytes = state.snapshot_bytes - state.last_snapshot_bytes;
    stats->external_bytes = external_memory_take_minimum();
    stats->elapsed_ns = state.start_ns - state.last_start_ns;
    /* Only the CPU limiter needs this, and the kernel visits every thread to compute it. */
    uint64_t process_cpu_ns = settings.limit_bytes == PACER_NONE ? 0 : os_get_process_cpu_ns();
    stats->process_cpu_ns = state.last_process_cpu_ns && process_cpu_ns > state.last_process_cpu_ns
                                ? process_cpu_ns - state.last_process_cpu_ns
                                : 2 * stats->collector_cpu_ns;
    state.last_process_cpu_ns = process_cpu_ns;
    state.last_snapshot_bytes = state.snapshot_bytes;
    pacer_observe_cycle(&state.pacer, &settings, stats);
    trigger_update();
}

void trigger_begin_sweep(size_t span_count) {
    AO_store(&trigger_counters.sweep_start_bytes, AO_load(&trigger_counters.total_bytes));
    AO_store(&trigger_counters.sweep_span_count, span_count);
}
