/* Reading the program's memory without a fault. A page may be unmapped, protected by mprotect or a
 * protection key, a guard region, or past the end of a mapped file. The kernel is asked first, so
 * there is no signal handler and no need for /proc.
 *
 * An answer holds only while no other thread changes the mappings, as in a pause. Nothing here
 * allocates, locks or changes errno. A probe just under the main thread's stack grows that stack,
 * as a load would. */
#pragma once

#include "base/os.h"
#include "base/range.h"

typedef void range_visitor(struct range range);

/* One system call. */
[[nodiscard]] bool memory_is_readable(uintptr_t address);

/* Visits each maximal readable part of `range`, in address order. Where all of it is readable, that
 * takes one system call for each 256 KiB. A protected page may hold pointers that the program will
 * use again, so if it has been written and /proc can be read, a temporary copy of it is visited
 * too. */
void memory_visit_readable(struct range range, range_visitor *visit);

/* The same for a block that shares its first and last pages with other data, such as one from an
 * allocator. Only a page that lies wholly inside it can be protected, so most need no system call.
 */
static inline void memory_visit_block(struct range block, range_visitor *visit) {
    if (UNLIKELY(align_up(block.low, OS_PAGE_SIZE) + OS_PAGE_SIZE <= block.high))
        memory_visit_readable(block, visit);
    else
        visit(block);
}
