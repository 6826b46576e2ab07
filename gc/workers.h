/* The count of the collector's background threads, and the event count on which they sleep.
 * worker_pool.h starts them, and worker_loop.h is their work. No progress depends on them: without
 * any, allocation drives every cycle. */
#pragma once

#include <limits.h>

#include "base/common.h"

static constexpr int WAKE_ONE = 1;
static constexpr int WAKE_ALL = INT_MAX;

size_t workers_get_count(void);
void workers_wake(int wake_count);

/* For the pool and the workers. */

[[nodiscard]] bool workers_try_increment_count(size_t expected_count);
[[nodiscard]] bool workers_try_decrement_count(size_t expected_count);
void workers_decrement_count(void);

/* A worker reads the epoch and then looks for work. Sleeping returns at once if workers_wake has
 * been called since. */
unsigned workers_get_wakeup_epoch(void);
void workers_sleep(unsigned epoch, uint64_t timeout_ns);
bool workers_are_sleeping(void);

void workers_reset_after_fork(void);
