/* Minimum mutator utilisation: the smallest fraction of any window of a given length during
 * which a thread was not delayed. */
#pragma once

#include "cli/formats/curve.h"

/* `pauses` and `others` hold delays as (start, duration), sorted by start. Delays may overlap.
 * Window lengths run from 10 us to run_duration_ns, in steps of 1, 1.5, 2, 3, 5 and 7 per
 * decade. The caller frees the points. */
struct curve utilisation_compute_curve(const struct curve *pauses, const struct curve *others,
                                       double run_duration_ns);

/* Returns the duration in nanoseconds of the union of the delays in both curves. */
double utilisation_sum_delays(const struct curve *pauses, const struct curve *others);
