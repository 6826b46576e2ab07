/* For leaks=1. libc caches the stack of an exited thread, and stale pointers on it would hide
 * leaks. */
#pragma once

#include "base/common.h"

/* Called as a thread exits. It may call malloc. */
void exited_stacks_record(void);

enum { EXITED_STACKS_MAX = 64 };

/* Visits the top of each of the most recent stacks. memory_descriptor is /proc/self/mem. */
void exited_stacks_visit(long memory_descriptor,
                         void (*visit)(uintptr_t start, size_t size, void *argument),
                         void *argument);
