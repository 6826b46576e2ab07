/* Reads the pages that the process has written through /proc, where a guard page, a device or a
 * truncated file gives an error and not a signal, and where mprotect hides nothing. It does not
 * allocate, lock or change errno. */
#pragma once

#include "base/range.h"

struct page_reader {
    long memory_descriptor, pagemap_descriptor;

    /* The caller's. Each read of the pagemap covers `entry_capacity` pages. */
    uint64_t *entries;
    size_t entry_capacity;

    /* Optional filters. Unless `is_shared_mapping`, pages that are still a file's are skipped. */
    bool (*should_skip)(uintptr_t page);
    bool is_shared_mapping;
};

/* Opens the two descriptors. Returns false, with neither open, if /proc cannot be read. */
[[nodiscard]] bool page_reader_open(struct page_reader *reader);
void page_reader_close(const struct page_reader *reader);

/* `visit` is given temporary copies, on the caller's stack. `range.low` is word-aligned. */
void page_reader_visit(const struct page_reader *reader, struct range range,
                       void (*visit)(struct range copy));
