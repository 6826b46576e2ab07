/* A memory barrier on every thread of the process, for protocols whose frequent side has no fence.
 */
#pragma once

#include "base/common.h"

/* Each returns false if membarrier fails. Registering takes milliseconds the first time, unless the
 * process has one thread. process_barrier registers if necessary. */
bool process_barrier_register(void);
bool process_barrier(void);

/* Registers if the process is single-threaded. */
void process_barrier_init(void);
