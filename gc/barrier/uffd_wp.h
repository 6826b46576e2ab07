/* The kernel's record of dirty pages: userfaultfd's asynchronous write protection, read and renewed
 * by PAGEMAP_SCAN (Linux 6.7). A write to a protected page costs one minor fault, in a system call
 * too, and needs no handler.
 *
 * Every failure is conservative. A page counts as dirty unless the kernel reports it clean, so a
 * fork, a closed descriptor or a new mapping only costs time.
 *
 * The caller holds its work lock, or has stopped the world. */
#pragma once

#include "base/fork.h"
#include "base/range.h"

/* Whether the kernel allows write tracking, and pinned pages have not ended it. */
bool uffd_wp_is_available(void);

constexpr size_t MAX_DIRTY_RANGES = 64;

struct dirty_page_list {
    size_t count;
    struct range ranges[MAX_DIRTY_RANGES];
    uintptr_t end; /* of the pages that were inspected */
};

/* Lists the dirty pages of a prefix of pages, in address order, and protects them again. mapping
 * contains pages and lies within one mapping, and is registered with userfaultfd if necessary.
 *
 * On return, whatever any thread stored before it read a listed page's old contents is visible. */
void uffd_wp_take_dirty_pages(struct range pages, struct range mapping,
                              struct dirty_page_list *dirty);

/* Makes the pages count as dirty, which avoids a fault on each. */
void uffd_wp_unprotect(struct range pages);

void uffd_wp_around_fork(enum fork_step step);
