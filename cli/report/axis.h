/* A chart axis: a range that grows to include the data, and its ticks. */
#pragma once

#include "cli/report/quantity.h"

struct axis {
    const char *title;
    enum unit unit;
    bool is_logarithmic; /* zero is drawn at the low end */
    bool is_fixed;       /* keep the given range instead of rounding it to ticks */
    double low, high;    /* an empty range is 0 to 0 */
};

constexpr int MAX_TICKS = 16;

struct ticks {
    unsigned count;
    struct tick {
        double value;
        struct quantity label;
    } items[MAX_TICKS];
};

void axis_include(struct axis *axis, double value);

/* Finalises the range and returns about target_count ticks. The last tick of a percentile axis
 * is "max". */
struct ticks axis_compute_ticks(struct axis *axis, unsigned target_count);

/* Maps `value` to [0, 1] on an axis that axis_compute_ticks has finalised. Infinity maps to 1. */
double axis_get_position(const struct axis *axis, double value);
