/* The pacer decides when the next cycle starts, at which heap size it should end, and whether it is
 * minor. It is a pure state machine, with no clock and no global variable, so that it can be tested
 * by simulation. Work is in the markers' units: see struct mark_totals. */
#pragma once

#include "base/common.h"

static constexpr size_t PACER_NONE = SIZE_MAX;

struct pacer_settings {
    size_t gc_percent;     /* GOGC, or PACER_NONE */
    size_t limit_bytes;    /* on all of dusk's memory, or PACER_NONE */
    size_t overhead_bytes; /* the part of that memory which is not the collected heap */
    bool is_generational;
    bool is_stop_the_world; /* so nothing is allocated during a cycle */
    size_t min_goal_bytes;  /* unless limit_bytes is lower */
};

/* The measurements of one cycle. */
struct cycle_stats {
    bool is_minor;
    size_t marked_bytes; /* including the old objects, if the cycle was minor */

    /* Three parts of marked_bytes. */
    size_t floating_bytes;    /* marked only because mutators ran during incremental marking */
    size_t finalizable_bytes; /* unreachable, and retained for finalizers */
    size_t promoted_bytes;    /* marked for the first time */

    size_t allocated_black_bytes; /* after the snapshot */
    size_t allocated_white_bytes; /* during marking, before the snapshot */
    size_t allocated_bytes;       /* from the previous cycle's snapshot to this one's */
    uint64_t elapsed_ns;          /* over the same interval */

    /* Both raise the goal, but are not in the heap. */
    size_t root_bytes;
    size_t external_bytes; /* that have survived a cycle's finalizers */

    size_t work, background_work;
    uint64_t collector_cpu_ns, process_cpu_ns; /* since the previous cycle ended */
};

/* Initially zero. */
struct pacer {
    struct cycle_stats last, last_full;
    size_t minor_work;
    unsigned nursery_doublings;

    /* Live bytes gained for each byte allocated, between the last two full cycles. */
    double live_growth_ratio;
    /* Bytes that mutators allocate while the workers do one unit of work. */
    double allocated_bytes_per_work;

    size_t bytes_since_full;        /* allocated */
    unsigned remaining_full_cycles; /* before a minor cycle is tried again */
    unsigned backoff_exponent;      /* grows with each unprofitable minor cycle */

    uint64_t cpu_limiter_debt_ns; /* CPU time by which the collector has exceeded half */
};

/* Each size is a heap size, or PACER_NONE. */
struct cycle_plan {
    bool is_minor;
    bool is_cpu_limited; /* the CPU limiter has raised goal_bytes above the memory limit */
    size_t trigger_bytes, goal_bytes;
    size_t hard_goal_bytes; /* beyond this, allocation waits for the cycle to end */
    size_t full_goal_bytes; /* the goal from GOGC and the limit, also when the cycle is minor */
    size_t expected_work;
};

void pacer_observe_cycle(struct pacer *pacer, const struct pacer_settings *settings,
                         const struct cycle_stats *stats);

/* `has_cards`: card marking has been enabled since the last cycle began. */
struct cycle_plan pacer_plan_cycle(const struct pacer *pacer, const struct pacer_settings *settings,
                                   bool has_cards);

/* Called as a cycle begins. Returns whether the cycle after it might be minor. */
bool pacer_should_mark_cards(const struct pacer *pacer, const struct pacer_settings *settings);

/* The work that should be complete once `used_bytes` of a cycle's `runway_bytes` are allocated. The
 * runway is the allocation from the start of a cycle to its goal. */
size_t pacer_get_work_target(size_t expected_work, size_t completed_work, size_t used_bytes,
                             size_t runway_bytes);
