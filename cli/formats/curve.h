/* Two-dimensional data from a run. Times are in nanoseconds and sizes in bytes. */
#pragma once

#include <stddef.h>

struct point {
    double x;
    double y;
};

/* The points are sorted by x. */
struct curve {
    struct point *points;
    size_t count;
};

enum curve_kind {
    CURVE_LATENCY,     /* x: percentile, 0 to 100; y: latency */
    CURVE_UTILISATION, /* x: window length; y: minimum mutator utilisation, 0 to 1 */
    CURVE_HEAP,        /* x: time since the schedule started; y: heap size */
    CURVE_GOAL,        /* x: the same; y: heap goal */
    CURVE_PAUSES,      /* x: start of a stop-the-world pause; y: its duration */
    CURVE_COUNT
};

extern const char *const curve_names[CURVE_COUNT];

void curve_add(struct curve *curve, double x, double y);

/* Sorts by ascending x, then by descending y, so the heap size before a collection precedes the
 * size after it. */
void curve_sort(struct curve *curve);

void curves_free(struct curve curves[CURVE_COUNT]);
