#pragma once

#include <stddef.h>

struct spread {
    double median;
    double minimum;
    double maximum;
};

/* Sorts `values` in place. Every field of the result is NAN if count is 0 or any value is NAN. */
struct spread compute_spread(double *values, size_t count);

void sort_values(double *values, size_t count);

/* Returns the smallest element of `sorted` that is at least as large as more than `percent`
 * percent of the elements, or the maximum for 100. Returns NAN if count is 0. */
double get_sorted_percentile(const double *sorted, size_t count, double percent);
