/* Copying from memory that another thread may unmap at any moment. */
#pragma once

#include "base/common.h"

/* Copies up to the first unreadable page, and returns the bytes copied. `source` and `size` are
 * multiples of 4. Async-signal-safe, and preserves errno.
 *
 * Where the OS refuses process_vm_readv, it probes each page and then loads from it, which faults
 * if the page is unmapped between those two steps. */
size_t memory_copy_readable(void *destination, uintptr_t source, size_t size);
