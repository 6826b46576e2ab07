/* The trigger: the pacer's plan, converted from heap sizes to values of a monotonic count of
 * allocated bytes, which threads can compare without a lock. */
#pragma once

#include "base/atomic.h"
#include "gc/pacer/pacer.h"

struct trigger_counters {
    /* The bytes ever allocated, as far as mutators have reported them. Any thread adds to it. */
    AO_t total_bytes CACHE_ALIGNED;

    /* The rest are written under the world lock. These five are values of total_bytes. */
    AO_t trigger_bytes CACHE_ALIGNED;
    AO_t cycle_start_bytes; /* of the cycle that is marking, or else of the last */
    AO_t goal_bytes, hard_goal_bytes;
    AO_t sweep_start_bytes;

    AO_t expected_work;
    AO_t sweep_span_count; /* at sweep_start_bytes */
};

extern struct trigger_counters trigger_counters;

/* Bytes that the calling thread has allocated, and has not added to total_bytes yet. */
size_t trigger_get_unreported_bytes(void);

/* The lower of GOMEMLIMIT and heap_limit, or PACER_NONE. */
size_t trigger_get_limit_bytes(void);

/* Approximate, unless the caller holds the world lock. */
size_t trigger_get_heap_bytes(void);

/* The caller of the rest holds the world lock. */

const struct cycle_plan *trigger_get_plan(void);

/* Plans the next cycle again. Marking is not in progress. */
void trigger_update(void);

/* Under stress=1, delays the next cycle until the heap has this size. */
void trigger_delay_stress(size_t heap_bytes);

/* In the first pause. Fixes the plan. Returns whether to mark cards for the following cycle. */
bool trigger_begin_cycle(bool may_be_minor);

void trigger_record_snapshot(void);

/* The work of marking the whole heap. */
size_t trigger_estimate_full_work(void);

/* In the last pause. Completes `stats` with the fields that depend on allocation, and plans the
 * next cycle. */
void trigger_end_cycle(struct cycle_stats *stats);
void trigger_begin_sweep(size_t span_count);
