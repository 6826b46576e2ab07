/* The metrics that a run can produce. */
#pragma once

enum metric : unsigned {
    METRIC_NONE,
    METRIC_TIME,
    METRIC_CPU,
    METRIC_RSS,
    METRIC_CYCLES,
    METRIC_STARTUP_TIME,
    METRIC_HEAP_LOCKS,
    METRIC_CPU_LOCKS,
    METRIC_ATOMICS,
    METRIC_RATE,
    METRIC_PER_REQUEST,
    METRIC_APPEND,
    METRIC_INSERT,
    METRIC_HIT,
    METRIC_MISS,
    METRIC_DELETE,
    METRIC_P50, /* METRIC_P50 to METRIC_MAX are the latencies */
    METRIC_P99,
    METRIC_P999,
    METRIC_P9999,
    METRIC_MAX,
    METRIC_PARKED,
    METRIC_PAUSES,
    METRIC_STW_MAX,
    METRIC_STW,
    METRIC_ASSIST,
    METRIC_SWEEP,
    METRIC_LOST,
    METRIC_MMU_1MS,
    METRIC_MMU_10MS,
    METRIC_GC_CPU,
    METRIC_END_TO_GOAL,
    METRIC_LIVE,
    METRIC_RSS_TO_LIMIT,
    METRIC_COUNT
};

struct metric_format {
    const char *name; /* also the name that a workload prints before the value */
    const char *key;  /* the JSON key in a saved result; must never change */
    const char *unit;
    double per_unit; /* nanoseconds or bytes per `unit` */
    int decimals;
    bool shows_maximum; /* tables show the maximum of the runs instead of the median */
    bool is_tail;       /* determined by rare events, so it varies widely between equal runs */
    enum { LOWER_IS_BETTER, HIGHER_IS_BETTER, NEITHER_IS_BETTER } direction;
};

extern const struct metric_format metric_formats[METRIC_COUNT];

/* The metrics of one run. A metric that the run did not produce is NAN. */
struct sample {
    double values[METRIC_COUNT];
};
