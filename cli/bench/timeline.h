/* The events of one scheduled run, and the metrics derived from them. Times are in nanoseconds
 * on the workload's clock. A curve of delays holds (start, duration) points. */
#pragma once

#include "cli/formats/curve.h"
#include "cli/formats/metric.h"

struct served_request {
    double due;
    double start;
    double end;
};

struct serving_thread {
    double start;
    struct served_request *requests; /* sorted; at least one */
    size_t request_count;
    struct curve gaps; /* sorted delays while it waited for a request */
};

struct timeline {
    /* Observed by the workload. */
    struct serving_thread *threads;
    size_t thread_count;
    double start;  /* the earliest thread start */
    double end;    /* the latest request end */
    double cpu_ns; /* process CPU time during the schedule */

    /* Reported by the collector, unsorted. A total that it does not report is NAN. */
    bool has_collector;
    struct curve pauses;
    double assist_ns;
    double sweep_ns;
    struct curve heap; /* may have points outside [start, end] */
    struct curve goal;
};

/* Adds the delay [start, end] to `delays`, clipped to [timeline->start, timeline->end]. */
void timeline_add_delay(const struct timeline *timeline, struct curve *delays, double start,
                        double end);

/* Computes the metrics and curves of the pauses suite. */
void timeline_measure(struct timeline *timeline, struct sample *sample,
                      struct curve curves[CURVE_COUNT]);

void timeline_free(struct timeline *timeline);
