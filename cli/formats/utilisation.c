#include "cli/formats/utilisation.h"

#include <math.h>
#include <stdlib.h>

/* Returns the union of both curves' delays as disjoint (start, end) intervals. */
static struct curve merge_delays(const struct curve *a, const struct curve *b) {
    struct curve intervals = {0};
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool from_a = j == b->count || (i < a->count && a->points[i].x < b->points[j].x);
        struct point delay = from_a ? a->points[i++] : b->points[j++];
        struct point *last = intervals.count ? &intervals.points[intervals.count - 1] : nullptr;
        if (last && delay.x <= last->y)
            last->y = fmax(last->y, delay.x + delay.y);
        else
            curve_add(&intervals, delay.x, delay.x + delay.y);
    }
    return intervals;
}

/* Only windows that begin at an interval's start are tried: any other window can be shifted to
 * one without reducing the delay that it contains. */
static double find_max_delay(const struct curve *intervals, double window_ns) {
    const struct point *end = intervals->points + intervals->count, *next = intervals->points;
    double max_delay_ns = 0, total_delay_ns = 0;
    for (const struct point *first = intervals->points; first < end; first++) {
        double window_end = first->x + window_ns;
        for (; next < end && next->x <= window_end; next++)
            total_delay_ns += next->y - next->x;
        double window_delay_ns =
            next[-1].y > window_end ? total_delay_ns - (next[-1].y - window_end) : total_delay_ns;
        max_delay_ns = window_delay_ns > max_delay_ns ? window_delay_ns : max_delay_ns;
        total_delay_ns -= first->y - first->x;
    }
    return max_delay_ns;
}

struct curve utilisation_compute_curve(const struct curve *pauses, const struct curve *others,
                                       double run_duration_ns) {
    static const double steps[6] = {1, 1.5, 2, 3, 5, 7};
    struct curve intervals = merge_delays(pauses, others), curve = {0};
    double window_ns = 0;
    for (unsigned i = 0; window_ns < run_duration_ns; i++) {
        unsigned decade = 4 + i / 6;
        window_ns = fmin(steps[i % 6] * pow(10, decade), run_duration_ns);
        curve_add(&curve, window_ns,
                  intervals.count ? fmax(1 - find_max_delay(&intervals, window_ns) / window_ns, 0)
                                  : 1);
    }
    free(intervals.points);
    return curve;
}

double utilisation_sum_delays(const struct curve *pauses, const struct curve *others) {
    struct curve intervals = merge_delays(pauses, others);
    double total_ns = 0;
    for (size_t i = 0; i < intervals.count; i++)
        total_ns += intervals.points[i].y - intervals.points[i].x;
    free(intervals.points);
    return total_ns;
}
