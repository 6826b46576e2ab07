#include "cli/formats/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void sort_values(double *values, size_t count) {
    if (count)
        qsort(values, count, sizeof *values, compare_doubles);
}

struct spread compute_spread(double *values, size_t count) {
    bool is_valid = count > 0;
    for (size_t i = 0; i < count; i++)
        is_valid = is_valid && !isnan(values[i]);
    if (!is_valid)
        return (struct spread){NAN, NAN, NAN};
    sort_values(values, count);
    double median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    return (struct spread){median, values[0], values[count - 1]};
}

/* The epsilon keeps the rounding error of a percent such as 99.9 from lowering the rank by one. */
double get_sorted_percentile(const double *sorted, size_t count, double percent) {
    size_t rank = (size_t)((double)count * percent / 100 + 1e-6);
    return count ? sorted[rank < count ? rank : count - 1] : NAN;
}
