/* Aggregates the runs of one implementation into a series. */
#pragma once

#include "cli/bench/run.h"
#include "cli/formats/result_file.h"

struct aggregate {
    struct sample *samples;
    struct curve (*curves)[CURVE_COUNT];
    size_t run_count;
    struct mode_total {
        char *name;
        unsigned long long cycles;
    } *modes;
    size_t mode_count;
};

/* Takes ownership of run->curves, and sums the "mode CYCLES NAME" lines of the run's output. */
void aggregate_add_run(struct aggregate *aggregate, struct run *run);

/* Requires at least one run. The latency and utilisation curves are pointwise medians, and the
 * curves over time are those of the first run. */
void aggregate_build_series(struct aggregate *aggregate, const struct configuration *configuration,
                            const char *implementation, struct series *series);

void aggregate_free(struct aggregate *aggregate);
