/* The calling thread's return addresses. See unwind.c. */
#pragma once

#include "base/atomic.h"

/* Decoded unwind rules. Zero-initialized; the entries are atomic, so threads may share it. */
struct unwind_cache {
    AO_t rules[1 << 16];
};

/* Fills frames with the return addresses that are stored at or above min_stack_address, innermost
 * first, and returns their number. It takes no lock and allocates nothing. */
size_t unwind_stack(struct unwind_cache *cache, uintptr_t min_stack_address, uintptr_t *frames,
                    size_t max_frame_count);
