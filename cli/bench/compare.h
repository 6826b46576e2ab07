/* Compares a saved result with an earlier one. */
#pragma once

#include "cli/bench/verdict.h"
#include "cli/formats/result_file.h"

constexpr double DEFAULT_TOLERANCE_PERCENT = 5;

struct comparison {
    double tolerance_percent;
    size_t metric_count;                  /* the metrics that were compared */
    size_t verdict_counts[VERDICT_COUNT]; /* sums to metric_count */
    size_t uncompared_count; /* series and metrics of the old result that could not be compared */
};

/* Prints the comparison to standard output, and returns its totals. */
[[nodiscard]] struct comparison compare_results(const struct result_file *before,
                                                const struct result_file *after,
                                                double tolerance_percent);
