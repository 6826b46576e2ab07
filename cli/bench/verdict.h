/* Decides whether one metric changed between two sets of runs. docs/benchmarks.md states the rules.
 */
#pragma once

#include <stddef.h>

#include "cli/formats/metric.h"

enum verdict : unsigned {
    VERDICT_UNCHANGED,
    VERDICT_BETTER,
    VERDICT_INCONCLUSIVE, /* the runs suggest a regression, but are too noisy to confirm it */
    VERDICT_WORSE,
    VERDICT_COUNT
};

constexpr size_t MIN_COMPARED_RUNS = 2;

/* One metric's values in one result. */
struct run_values {
    const double *sorted; /* ascending, without NAN */
    size_t count;         /* at least MIN_COMPARED_RUNS */
    double noise_floor;   /* the same metric of the row's noise series, or NAN */
};

struct metric_change {
    enum verdict verdict;
    double old_median, new_median;
    double noise; /* a larger difference of the medians is always a change */
};

/* `metric` must have a better direction. A change of the median by at most tolerance_percent is
 * VERDICT_UNCHANGED. */
struct metric_change verdict_compare_runs(enum metric metric, struct run_values old_runs,
                                          struct run_values new_runs, double tolerance_percent);
