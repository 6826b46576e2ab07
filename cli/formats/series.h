/* Statistics and ratios over saved runs. Each is NAN if a run lacks the metric. */
#pragma once

#include "cli/formats/result_file.h"
#include "cli/formats/statistics.h"

constexpr size_t RATIO_TEXT_SIZE = 96;

/* Returns the sorted values of `metric`, one per run, or nullptr if a run lacks it. The caller
 * frees the array. */
double *series_get_values(const struct series *series, enum metric metric);

/* Returns the median of the runs, or the maximum for a metric with shows_maximum. */
double series_get_summary(const struct series *series, enum metric metric);

bool series_is_noise(const struct series *series);
bool series_share_row(const struct series *a, const struct series *b);

/* Returns the first series after `row` that belongs to another row, or `end`. */
const struct series *row_find_end(const struct series *row, const struct series *end);

/* Returns the series of `implementation` in the row, or nullptr. */
const struct series *row_find_series(const struct series *row, const struct series *end,
                                     const char *implementation);

/* Returns the spread over rounds of series' value divided by reference's value. */
struct spread series_compute_ratio(const struct series *series, const struct series *reference,
                                   enum metric metric);

/* Returns the spread over rounds of the geometric mean of `implementation`'s ratios, over the
 * rows in [first, end) without is_excluded_from_mean. NAN if one of those rows lacks
 * `implementation`. */
struct spread rows_compute_mean_ratio(const struct series *first, const struct series *end,
                                      const char *implementation, enum metric metric);

/* Formats as "3.00 (2.00-8.00)", without the range if run_count is 1, or as "-". Returns `text`. */
char *ratio_format(char text[RATIO_TEXT_SIZE], struct spread ratio, size_t run_count);
