/* Accounting for memory that collected objects own outside the heap: see dusk_add_external. */
#pragma once

#include "base/common.h"

void external_memory_add(size_t size);
size_t external_memory_get_bytes(void);

/* Returns the minimum of external_memory_get_bytes since the last call, which is the memory that
 * has survived a cycle's finalizers. */
size_t external_memory_take_minimum(void);
