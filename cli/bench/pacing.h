/* The pacing suite's metrics, computed from gctrace=1 output. */
#pragma once

#include <stdio.h>

#include "cli/formats/metric.h"

/* Uses the cycles after the first forced one, which ends the workload's set-up. Lines of the
 * form "pause NANOSECONDS", if present, replace the cycles' own pause times. Other lines are
 * forwarded to standard error. */
void pacing_read(FILE *log, struct sample *sample);
