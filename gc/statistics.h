/* The collector's statistics, and gctrace. The caller of all but the first holds the world lock. */
#pragma once

#include <dusk/stats.h>

#include "gc/cycle_record.h"

/* Once, as the collector starts. */
void statistics_init(void);

/* Just after a pause or a cycle has ended. */
void statistics_record_pause(uint64_t duration_ns);
void statistics_record_cycle(const struct cycle_record *record);

/* The result is valid until the lock is released. */
const struct dusk_gc_stats *statistics_get_current(void);
