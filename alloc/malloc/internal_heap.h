/* Manual memory for the collector's records. Unlike metadata, it is returned to the OS. Unlike
 * malloc, it can be called under dusk's locks, and is segregated from the program's blocks. */
#pragma once

#include "base/fork.h"

/* Returns zeroed memory, or nullptr. */
[[nodiscard]] void *internal_alloc(size_t size);
void internal_free(void *block);

void internal_heap_check(void);
void internal_heap_handle_fork(enum fork_step step);
