/* Processors: Go's Ps. A machine needs one to run goroutines, so at most GOMAXPROCS run at once. */
#pragma once

#include "runtime/sched/run_queue.h"
#include "runtime/sched/timer_heap.h"

/* A field that names no owner belongs to the machine that has the processor, and only while that
 * machine is inside the runtime.
 * NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each part has its own writers. */
struct processor {
    unsigned index;                 /* constant */
    unsigned switches_until_checks; /* see run_periodic_checks in search.c */
    AO_t switch_count;              /* any thread may read it, to detect a stall */
    volatile uint8_t needs_checks;  /* any thread may set it, to request the checks */
    struct run_queue queue;
    struct goroutine_cache goroutines;
    struct stack_cache stacks;

    struct timer_heap timers CACHE_ALIGNED;

    /* Changed under the lock of idle.c. */
    struct machine *machine CACHE_ALIGNED; /* NULL while it is idle */
    struct processor *next_idle;
    AO_t owned_since_ns;
    bool went_to_preempted; /* its machine is one that had been preempted */

    /* sysmon's. */
    struct observation {
        size_t switch_count;
        uint64_t first_seen_ns;    /* when that count was first read */
        uint64_t state_checked_ns; /* when its thread's state was last read */
        uint64_t signalled_ns;
    } observation CACHE_ALIGNED;
} CACHE_ALIGNED;

/* Constant once the scheduler has started. */
extern struct processor *processors;
extern unsigned processor_count;

/* Set last in the scheduler's start, with a release. No goroutine exists before that. */
extern AO_t processors_are_published HIDDEN_SYMBOL;

static inline bool processors_are_started(void) {
    return AO_load_acquire(&processors_are_published);
}

#define FOR_EACH_PROCESSOR(processor)                                                          \
    for (struct processor *processor = processors; (processor) < processors + processor_count; \
         (processor)++)

/* How long a goroutine may keep a processor that others wait for. */
constexpr uint64_t TIME_SLICE_NS = 10 * MILLISECOND;

/* The interval between two polls of a busy processor, each of which costs its owner a cache miss.
 */
constexpr uint64_t PROCESSOR_POLL_INTERVAL_NS = 3 * MICROSECOND;

/* Freezes GOMAXPROCS, and returns it. */
unsigned processors_freeze_count(void);

void processors_create(void);

/* Hints, from reading every processor. */
bool processors_have_work(void);
uint64_t processors_get_earliest_timer(void);
size_t processors_sum_switch_counts(void);

/* A processor that has not run its next goroutine within one poll interval, or NULL. `except` is
 * the caller's own, if it has one. */
struct processor *processors_find_stalled(const struct processor *except);
