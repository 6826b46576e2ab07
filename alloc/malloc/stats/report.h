/* The settings stats, stats_file and stats_interval: reports at exit and at an interval. */
#pragma once

#include "base/common.h"

/* Starts the reporting thread if stats_interval is set and there is none. The caller holds no
 * lock. */
void stats_report_poll(uintptr_t caller);
