/* When to request transparent huge pages. They halve the cost of faulting memory in and reduce TLB
 * misses, but one access makes 2 MiB resident. Spans of small blocks are written completely, so
 * they get huge pages once the heap is large. A large block may be sparse, so it gets them only
 * while the program has been observed to write its large blocks. */
#pragma once

#include "base/common.h"

/* For an untouched range that is about to be allocated. The caller holds mheap_lock. */
bool thp_policy_should_enable(uintptr_t start, size_t size, unsigned use);
