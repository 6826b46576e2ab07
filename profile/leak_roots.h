/* The memory in which a program may keep a pointer to a malloc block. See leak_roots.c. For all of
 * these the world is stopped, and the caller holds the loader's lock. */
#pragma once

#include "base/readable_memory.h"

struct leak_roots;

/* `visit` is given copies of the memory, and must not call these functions. Returns null if memory
 * is short or /proc cannot be read. */
[[nodiscard]] struct leak_roots *leak_roots_open(range_visitor *visit);
void leak_roots_close(const struct leak_roots *roots);

/* Skips each page for which `is_heap_page` returns true. Returns false if /proc cannot be read. */
[[nodiscard]] bool leak_roots_visit_all(struct leak_roots *roots,
                                        bool (*is_heap_page)(uintptr_t page));

/* For a block that may contain a guard page, or many pages that were never written. */
void leak_roots_visit_block(struct leak_roots *roots, struct range block);
