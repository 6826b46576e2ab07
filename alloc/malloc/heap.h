/* Operations on all structures of the allocator. */
#pragma once

#include "base/common.h"

/* Checks every structure of the allocator. The world is stopped. */
void heap_check(void);

/* Copies statistics into a caller's struct, whose size may come from an older or newer header. */
void stats_copy_out(void *destination, size_t destination_size, const void *source,
                    size_t source_size);
