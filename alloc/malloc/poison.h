/* The fill patterns of the debugging settings: poison in free blocks, and zeroes in new ones. */
#pragma once

#include "alloc/malloc/malloc_options.h"

static inline bool poison_is_enabled(void) {
    return option_get(&option_checks) | option_get(&option_verify);
}

/* verify=1 and leaks=1 scan allocated blocks, so stale pointers in a new one would mislead them. */
static inline bool poison_should_zero_new_blocks(void) {
    return option_get(&option_verify) | option_get(&option_leaks);
}

void poison_fill(void *block, size_t size);

/* Aborts if the block was written since it was poisoned. */
void poison_check(const void *block, size_t size);
