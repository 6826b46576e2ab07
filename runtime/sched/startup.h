/* Starting the scheduler. Until then there is no processor, thread or signal handler. */
#pragma once

#include "runtime/sched/processor.h"

void startup_run(void);

/* The caller is outside the runtime. */
static inline void startup_ensure(void) {
    if (UNLIKELY(!processors_are_started()))
        startup_run();
}

/* Excludes the start of the scheduler's threads. Signal handlers of the program are masked while
 * the lock is held, since one might fork. The first returns the mask that the second restores. */
[[nodiscard]] uint64_t startup_lock(void);
void startup_unlock(uint64_t signal_mask);
