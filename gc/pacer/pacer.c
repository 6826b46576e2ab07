#include "gc/pacer/pacer.h"

static constexpr size_t MIN_HEAP_BYTES = 4 * MIB;
static constexpr size_t INITIAL_NURSERY_BYTES = 16 * MIB;
static constexpr size_t MIN_RUNWAY_BYTES = 128 * KIB;

/* The CPU limiter acts once cpu_limiter_debt_ns reaches this. */
static constexpr uint64_t CPU_DEBT_THRESHOLD_NS = 100 * MILLISECOND;

static constexpr size_t CYCLE_OVERHEAD_WORK = 4000; /* the cost of two pauses */
static constexpr size_t ROOT_BYTES_PER_WORK = 64;
static constexpr unsigned MAX_BACKOFF_EXPONENT = 5;

/* Bounds the trigger distance by the marking time: at this ratio, assists are already far apart. */
static constexpr unsigned MAX_TRIGGER_BYTES_PER_ASSIST_NS = 2;

/* Old garbage waits for at most this many headrooms of allocation. */
static constexpr size_t MAX_HEADROOMS_PER_FULL_CYCLE = 16;

static size_t clamp_to_size(double value) {
    return value >= (double)PTRDIFF_MAX ? PTRDIFF_MAX : (size_t)value;
}

static bool had_background_marking(const struct cycle_stats *stats) {
    return stats->background_work > stats->work / 4;
}

static size_t get_heap_bytes_after(const struct cycle_stats *stats) {
    return stats->marked_bytes + stats->allocated_black_bytes;
}

/* Finalizable garbage is marked, but the next cycle frees it. */
static size_t get_reachable_bytes(const struct cycle_stats *stats) {
    return saturating_sub(stats->marked_bytes, stats->finalizable_bytes);
}

/* Unlike in Go, objects allocated during marking do not count as live: an earlier trigger would
 * raise the goal, and that would allow an earlier trigger.
 *
 * Nor does finalizable garbage count: if all garbage were finalizable, each cycle's headroom would
 * be added to the next one's without bound. It occupies the heap, so it raises the goal by its own
 * size, and by a quarter more to amortize marking it. */
static size_t get_goal_by_percent(const struct pacer *pacer,
                                  const struct pacer_settings *settings) {
    if (settings->gc_percent == PACER_NONE)
        return PACER_NONE;
    const struct cycle_stats *full = &pacer->last_full;
    size_t live_bytes = saturating_sub(get_reachable_bytes(full),
                                       min_size(full->floating_bytes, full->allocated_white_bytes));
    size_t scaled_bytes = live_bytes + full->root_bytes + full->external_bytes;
    double growth_ratio = (double)settings->gc_percent / 100;
    size_t goal_bytes =
        max_size(clamp_to_size((double)live_bytes + (double)scaled_bytes * growth_ratio),
                 clamp_to_size(MIN_HEAP_BYTES * growth_ratio));
    return max_size(goal_bytes + full->finalizable_bytes + full->finalizable_bytes / 4,
                    settings->min_goal_bytes);
}

/* 1/32 is reserved for a cycle's overshoot, and for free pages that are still resident.
 *
 * Finalizable garbage takes two cycles to free. If a share `finalizable_ratio` of allocation is
 * finalizable, the headroom must hold one cycle's allocation and that share of the previous one's.
 */
static size_t get_goal_by_limit(const struct pacer *pacer, const struct pacer_settings *settings) {
    if (settings->limit_bytes == PACER_NONE)
        return PACER_NONE;
    size_t goal_bytes = saturating_sub(settings->limit_bytes, settings->overhead_bytes);
    goal_bytes -= goal_bytes / 32;
    const struct cycle_stats *full = &pacer->last_full;
    if (!full->finalizable_bytes)
        return goal_bytes;
    double finalizable_ratio = (double)full->finalizable_bytes /
                               (double)max_size(full->allocated_bytes, full->finalizable_bytes);
    double headroom_bytes = (double)saturating_sub(goal_bytes, get_reachable_bytes(full));
    return min_size(goal_bytes,
                    full->marked_bytes + clamp_to_size(headroom_bytes / (1 + finalizable_ratio)));
}

static size_t get_goal(const struct pacer *pacer, const struct pacer_settings *settings) {
    return min_size(get_goal_by_percent(pacer, settings), get_goal_by_limit(pacer, settings));
}

/* The bytes by which the heap may grow between full cycles. Half are for promoted objects. */
static size_t get_headroom(const struct pacer *pacer, const struct pacer_settings *settings) {
    return max_size(saturating_sub(get_goal(pacer, settings), pacer->last_full.marked_bytes),
                    MIN_RUNWAY_BYTES);
}

static double get_cost(const struct cycle_stats *stats) {
    size_t cost = stats->work + CYCLE_OVERHEAD_WORK + stats->root_bytes / ROOT_BYTES_PER_WORK;
    return (double)cost;
}

/* A minor cycle costs its own work, and its promoted_bytes bring the next full cycle closer. The
 * stats of a full cycle give the cost of an equivalent minor one, except for scanning cards. */
static bool is_minor_profitable(const struct pacer *pacer, const struct pacer_settings *settings,
                                struct cycle_stats stats) {
    if (!stats.is_minor)
        stats.work = clamp_to_size((double)stats.work * (double)stats.promoted_bytes /
                                   ((double)stats.marked_bytes + 1));
    double full_cost_per_byte = get_cost(&pacer->last_full) / (double)get_headroom(pacer, settings);
    return get_cost(&stats) + 2 * (double)stats.promoted_bytes * full_cost_per_byte <
           0.9 * (double)stats.allocated_bytes * full_cost_per_byte;
}

/* A small nursery stays in the cache, and touches fewer pages. It doubles while minor cycles are
 * unprofitable or take over 1/8 of the time. Only when it cannot grow do full cycles replace them,
 * with exponential backoff. */
static void observe_minor_cycle(struct pacer *pacer, const struct pacer_settings *settings,
                                const struct cycle_stats *stats) {
    pacer->minor_work = stats->work;
    pacer->bytes_since_full += stats->allocated_bytes;
    bool is_profitable = is_minor_profitable(pacer, settings, *stats);
    bool can_grow =
        INITIAL_NURSERY_BYTES << pacer->nursery_doublings < get_headroom(pacer, settings) / 2;
    if (can_grow && (!is_profitable || stats->collector_cpu_ns > stats->elapsed_ns / 8)) {
        pacer->nursery_doublings++;
    } else if (!is_profitable) {
        pacer->remaining_full_cycles = 1U << pacer->backoff_exponent;
        pacer->backoff_exponent += pacer->backoff_exponent < MAX_BACKOFF_EXPONENT;
    } else {
        pacer->backoff_exponent -= pacer->backoff_exponent > 0;
        pacer->nursery_doublings -=
            pacer->nursery_doublings && stats->collector_cpu_ns < stats->elapsed_ns / 64;
    }
}

static void observe_full_cycle(struct pacer *pacer, const struct pacer_settings *settings,
                               const struct cycle_stats *stats) {
    double allocated_bytes = (double)(pacer->bytes_since_full + stats->allocated_bytes) + 1;
    double growth_ratio =
        (double)saturating_sub(stats->marked_bytes, pacer->last_full.marked_bytes) /
        allocated_bytes;
    pacer->live_growth_ratio = growth_ratio < 1 ? growth_ratio : 1;
    pacer->last_full = *stats;
    pacer->bytes_since_full = 0;
    pacer->remaining_full_cycles -= pacer->remaining_full_cycles > 0;
    pacer->remaining_full_cycles +=
        !pacer->remaining_full_cycles && !is_minor_profitable(pacer, settings, *stats);
}

void pacer_observe_cycle(struct pacer *pacer, const struct pacer_settings *settings,
                         const struct cycle_stats *stats) {
    if (stats->is_minor)
        observe_minor_cycle(pacer, settings, stats);
    else
        observe_full_cycle(pacer, settings, stats);
    /* The estimate follows a rise in the allocation rate at once, and a fall gradually. */
    if (had_background_marking(stats)) {
        double sample = (double)(stats->allocated_black_bytes + stats->allocated_white_bytes) /
                        (double)stats->background_work;
        double estimate = pacer->allocated_bytes_per_work;
        pacer->allocated_bytes_per_work = sample > estimate ? sample : (3 * estimate + sample) / 4;
    }
    pacer->cpu_limiter_debt_ns =
        min_size(saturating_sub(pacer->cpu_limiter_debt_ns + 2 * stats->collector_cpu_ns,
                                stats->process_cpu_ns),
                 2 * CPU_DEBT_THRESHOLD_NS);
    pacer->last = *stats;
}

/* The allocation during which mutators use as much CPU time as a cycle does. */
static size_t get_cpu_limited_runway(const struct cycle_stats *last) {
    uint64_t mutator_cpu_ns = max_size(saturating_sub(last->process_cpu_ns, last->collector_cpu_ns),
                                       last->collector_cpu_ns / 8 + 1);
    return clamp_to_size((double)last->allocated_bytes * (double)last->collector_cpu_ns /
                         (double)mutator_cpu_ns);
}

static bool should_run_minor(const struct pacer *pacer, const struct pacer_settings *settings) {
    size_t headroom_bytes = get_headroom(pacer, settings);
    size_t promoted_bytes =
        saturating_sub(pacer->last.marked_bytes + pacer->last.external_bytes,
                       pacer->last_full.marked_bytes + pacer->last_full.external_bytes);
    return settings->is_generational && !pacer->remaining_full_cycles &&
           promoted_bytes < headroom_bytes / 2 &&
           pacer->bytes_since_full / MAX_HEADROOMS_PER_FULL_CYCLE < headroom_bytes;
}

/* The bytes from the trigger to the goal. Every object allocated during marking survives the cycle,
 * so a very early trigger would only add cycles. */
static size_t get_trigger_distance(const struct pacer *pacer, size_t work, size_t headroom_bytes) {
    const struct cycle_stats *last = &pacer->last;
    size_t distance_bytes = clamp_to_size(1.25 * pacer->allocated_bytes_per_work * (double)work);
    if (!had_background_marking(last)) {
        /* Assists should take a fifth of the time. A program that allocates too fast for that does
         * little else, and is faster with fewer cycles. */
        double marking_ns =
            (double)work * (double)last->collector_cpu_ns / ((double)last->work + 1);
        distance_bytes = clamp_to_size(5 * marking_ns * (double)last->allocated_bytes /
                                       ((double)last->elapsed_ns + 1));
        if (distance_bytes > 2 * headroom_bytes)
            distance_bytes = headroom_bytes / 4;
        distance_bytes =
            min_size(distance_bytes, clamp_to_size(marking_ns * MAX_TRIGGER_BYTES_PER_ASSIST_NS));
    }
    return min_size(max_size(distance_bytes, headroom_bytes / 16), headroom_bytes / 2);
}

/* Assumes that the live heap keeps growing at live_growth_ratio. */
static size_t estimate_full_work(const struct pacer *pacer, size_t goal_bytes) {
    const struct cycle_stats *full = &pacer->last_full;
    double added_bytes =
        goal_bytes == PACER_NONE
            ? 0
            : pacer->live_growth_ratio * (double)saturating_sub(goal_bytes, full->marked_bytes);
    return clamp_to_size((double)full->work *
                         (1 + added_bytes / (double)max_size(full->marked_bytes, MIN_HEAP_BYTES)));
}

struct cycle_plan pacer_plan_cycle(const struct pacer *pacer, const struct pacer_settings *settings,
                                   bool has_cards) {
    size_t percent_goal_bytes = get_goal_by_percent(pacer, settings);
    size_t goal_bytes = get_goal(pacer, settings);
    struct cycle_plan plan = {.trigger_bytes = PACER_NONE,
                              .goal_bytes = PACER_NONE,
                              .hard_goal_bytes = PACER_NONE,
                              .full_goal_bytes = PACER_NONE,
                              .expected_work = estimate_full_work(pacer, goal_bytes)};
    if (goal_bytes == PACER_NONE)
        return plan;

    size_t heap_bytes = get_heap_bytes_after(&pacer->last);
    size_t live_bytes = get_reachable_bytes(&pacer->last_full);
    bool is_at_limit = goal_bytes < percent_goal_bytes;
    if (is_at_limit && goal_bytes < live_bytes + live_bytes / 4 &&
        pacer->cpu_limiter_debt_ns >= CPU_DEBT_THRESHOLD_NS) {
        size_t raised_goal_bytes =
            min_size(percent_goal_bytes, heap_bytes + get_cpu_limited_runway(&pacer->last));
        plan.is_cpu_limited = raised_goal_bytes > goal_bytes;
        goal_bytes = max_size(goal_bytes, raised_goal_bytes);
    }
    plan.full_goal_bytes = plan.goal_bytes = max_size(goal_bytes, heap_bytes + MIN_RUNWAY_BYTES);

    /* A minor cycle leaves runway for a full one, and more of it after a high promotion rate. */
    plan.is_minor = has_cards && !plan.is_cpu_limited && should_run_minor(pacer, settings);
    if (plan.is_minor) {
        size_t runway_bytes = plan.goal_bytes - heap_bytes;
        runway_bytes -=
            runway_bytes / (pacer->last.promoted_bytes < pacer->last.allocated_bytes / 16 ? 8 : 3);
        plan.goal_bytes =
            heap_bytes + min_size(runway_bytes, INITIAL_NURSERY_BYTES << pacer->nursery_doublings);
        plan.expected_work = pacer->minor_work ? pacer->minor_work : plan.expected_work / 4;
    }
    plan.hard_goal_bytes = plan.full_goal_bytes + plan.full_goal_bytes / (is_at_limit ? 64 : 12);
    size_t headroom_bytes =
        plan.goal_bytes -
        (plan.is_minor ? heap_bytes : min_size(pacer->last_full.marked_bytes, heap_bytes));
    size_t distance_bytes = settings->is_stop_the_world
                                ? headroom_bytes / 16
                                : get_trigger_distance(pacer, plan.expected_work, headroom_bytes);
    plan.trigger_bytes =
        max_size(plan.goal_bytes - distance_bytes, heap_bytes + MIN_RUNWAY_BYTES / 2);
    return plan;
}

bool pacer_should_mark_cards(const struct pacer *pacer, const struct pacer_settings *settings) {
    return settings->is_generational && pacer->remaining_full_cycles <= 1 &&
           get_goal(pacer, settings) != PACER_NONE;
}

/* The first eighth of the runway needs no work, since a worker takes time to wake. */
size_t pacer_get_work_target(size_t expected_work, size_t completed_work, size_t used_bytes,
                             size_t runway_bytes) {
    double estimated_work =
        completed_work > expected_work ? 1.5 * (double)completed_work : (double)expected_work;
    size_t grace_bytes = runway_bytes / 8;
    return clamp_to_size((estimated_work + 1) * (double)saturating_sub(used_bytes, grace_bytes) /
                         (double)(runway_bytes - grace_bytes + 1));
}
