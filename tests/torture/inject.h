/* The interface of the checked build's fault injection, which is inactive until inject_start. The
 * symbols are weak, so they are null in a program that links the ordinary library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define INJECT_API __attribute__((weak, visibility("default")))

struct injection_counts {
    size_t delay_count, mmap_failures, remap_or_advise_failures, thread_failures;
};

/* Starts delays, and the failures that a program must survive: of madvise, mremap, pthread_create
 * and the mmap of a huge block. From mmap call number `first_failing_mmap_index` on, any mmap may
 * fail too, and dusk may then abort with an error message. 0 disables those failures. */
INJECT_API void inject_start(uint64_t seed, size_t first_failing_mmap_index);

/* A site's delays become rarer as it executes more often. This restores the initial rate. */
INJECT_API void inject_reset_delays(void);

INJECT_API struct injection_counts inject_get_counts(void);
