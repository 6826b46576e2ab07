#include "simulation.h"

static constexpr size_t STEP_BYTES = 32 * KIB;

enum { BYTES_PER_WORK = 32, NS_PER_WORK = 8, MAX_WORK_PER_STEP = 20000 };

struct simulation simulation_create(void) {
    return (struct simulation){
        .settings = {.gc_percent = 100, .limit_bytes = PACER_NONE},
        .live_bytes = 64 * MIB,
        .allocation_rate = 0.5,
        .background_rate = 1.0 / NS_PER_WORK,
    };
}

static size_t scale_size(size_t size, double factor) {
    return (size_t)((double)size * factor);
}

static void simulate_marking(const struct simulation *simulation, size_t heap,
                             struct cycle_result *result) {
    struct cycle_stats *stats = &result->stats;
    size_t runway = saturating_sub(result->plan.goal_bytes, heap);
    size_t completed_work = 0;
    while (completed_work < stats->work) {
        stats->allocated_black_bytes += STEP_BYTES;
        size_t background = min_size(
            scale_size(STEP_BYTES, simulation->background_rate / simulation->allocation_rate),
            stats->work - completed_work);
        stats->background_work += background;
        completed_work += background;
        size_t target_work = pacer_get_work_target(result->plan.expected_work, completed_work,
                                                   stats->allocated_black_bytes, runway);
        completed_work += min_size(saturating_sub(target_work, completed_work), MAX_WORK_PER_STEP);
        if (heap + stats->allocated_black_bytes >= result->plan.hard_goal_bytes)
            break;
    }
    result->end_bytes = heap + stats->allocated_black_bytes;
    result->assist_ratio = 1 - (double)stats->background_work / (double)stats->work;
}

static struct cycle_result run_cycle(struct simulation *simulation) {
    struct pacer *pacer = &simulation->pacer;
    struct cycle_result result = {
        .plan = pacer_plan_cycle(pacer, &simulation->settings, simulation->has_cards)};
    simulation->has_cards = pacer_should_mark_cards(pacer, &simulation->settings);
    size_t heap = max_size(result.plan.trigger_bytes,
                           pacer->last.marked_bytes + pacer->last.allocated_black_bytes);

    struct cycle_stats *stats = &result.stats;
    stats->is_minor = result.plan.is_minor;
    stats->allocated_bytes = heap - pacer->last.marked_bytes;
    simulation->live_bytes += scale_size(stats->allocated_bytes, simulation->growth_ratio);
    stats->promoted_bytes = min_size(scale_size(stats->allocated_bytes, simulation->survival_ratio),
                                     simulation->live_bytes);
    stats->marked_bytes = stats->is_minor ? pacer->last.marked_bytes + stats->promoted_bytes
                                          : min_size(simulation->live_bytes, heap);
    stats->work =
        1 + (stats->is_minor ? stats->promoted_bytes / BYTES_PER_WORK + simulation->card_work
                             : stats->marked_bytes / BYTES_PER_WORK);
    simulate_marking(simulation, heap, &result);

    uint64_t mutator_ns = scale_size(stats->allocated_bytes, 1 / simulation->allocation_rate);
    stats->collector_cpu_ns = stats->work * NS_PER_WORK;
    stats->process_cpu_ns = mutator_ns + stats->collector_cpu_ns;
    stats->elapsed_ns = mutator_ns + scale_size(stats->collector_cpu_ns, result.assist_ratio);
    pacer_observe_cycle(pacer, &simulation->settings, stats);
    return result;
}

struct cycle_result simulation_run(struct simulation *simulation, int count) {
    struct cycle_result result = {0};
    for (int i = 0; i < count; i++)
        result = run_cycle(simulation);
    return result;
}
