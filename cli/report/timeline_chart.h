/* The chart of a run's heap, goal and pauses over time. */
#pragma once

#include "cli/report/document.h"
#include "cli/report/recording.h"

/* Uses the recording's name, times, gauges and pauses. */
struct chart *timeline_chart_add(struct section *section, const struct recording *recording);
