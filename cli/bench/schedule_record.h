/* Reader for the file that a workload writes to BENCH_RECORD after its schedule. Times are in
 * nanoseconds.
 *
 *     cpu TIME               process CPU time during the schedule
 *     thread START           starts the lines of one thread
 *     request DUE START END
 *     gap START END          the thread did not run while it waited for a request */
#pragma once

#include <stdio.h>

#include "cli/bench/timeline.h"

/* Initialises `timeline`, which needs timeline_free even if the record is invalid. */
[[nodiscard]] bool schedule_record_read(FILE *record, struct timeline *timeline);
