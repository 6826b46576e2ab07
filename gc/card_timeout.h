/* Card marking slows every pointer store, and saves at most one full marking for each cycle. So a
 * worker disables it, in a pause, when no cycle has run for the duration of several markings. */
#pragma once

#include "gc/pacer/pacer.h"

/* In the last pause of each cycle. */
void card_timeout_restart(const struct cycle_stats *stats);

/* Whether card marking is enabled with no worker's timer set for it. Under the world lock. */
bool card_timeout_needs_worker(void);

/* For a worker. Disables card marking if the timeout has expired. Returns the nanoseconds until the
 * next call is due, or OS_NO_TIMEOUT. */
uint64_t card_timeout_poll(void);
