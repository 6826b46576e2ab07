/* Detecting that nothing can ever run again. Both checks are called periodically, outside the
 * runtime, and abort with a dump on a deadlock. */
#pragma once

#include "base/common.h"

/* For sysmon, while every processor is idle. It also exits once the last of the program's threads
 * and goroutines has ended, as the last thread would have. */
void deadlock_check(void);

/* For the thread spawner, while it cannot add to the worker_count workers. */
void deadlock_check_at_thread_limit(size_t worker_count, bool is_at_max_threads);
