/* The threads that run finalizers: dusk's finalizer thread, and callers of dusk_run_finalizers.
 *
 * The finalizer thread starts when a finalizer is ready, and exits when it has been idle for a
 * while. Finalizers never run inside an allocation, whose caller may hold a lock that they need. */
#pragma once

#include "base/common.h"

/* Wakes or starts the finalizer thread, if a finalizer is ready for it. Returns false if the thread
 * cannot be created. The caller holds no lock. */
bool finalizer_thread_notify(void);

/* For a GC worker. Returns true if creating the finalizer thread has failed and the caller must
 * take its role, by calling finalizer_thread_take_over. */
[[nodiscard]] bool finalizer_thread_try_claim(void);
void finalizer_thread_take_over(void);

bool finalizer_thread_is_self(void);

/* Whether the finalizer thread may be inside a finalizer. */
bool finalizer_thread_is_busy(void);

/* Whether the ready finalizers are another thread's to run, so that the caller can wait for them.
 */
bool finalizer_thread_is_other(void);

void finalizer_thread_reset_after_fork(void);
