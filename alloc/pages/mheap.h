/* The page heap: runs of 8 KiB pages, for both manual and collected memory.
 *
 * It allocates the first run that is entirely dirty, which avoids page faults, and otherwise the
 * first free run. First fit packs the heap at one end, and the scavenger releases from the other. A
 * block above HUGE_THRESHOLD_BYTES gets a dedicated mapping. */
#pragma once

#include "alloc/pages/heap_arena.h"
#include "alloc/pages/mheap_counts.h"

constexpr size_t HUGE_THRESHOLD_BYTES = ARENA_BYTES / 2;

/* size is a multiple of PAGE_BYTES, alignment is a power of two, and use is a set of enum page_use
 * flags. Returns false if mmap fails or heap_limit would be exceeded. */
[[nodiscard]] bool mheap_alloc(size_t size, size_t alignment, unsigned use, struct page_run *run);
void mheap_free(uintptr_t start, size_t size, unsigned use);

/* The same, for a caller that holds mheap_lock. They may release it temporarily. */
[[nodiscard]] bool mheap_alloc_locked(size_t size, size_t alignment, unsigned use,
                                      struct page_run *run);
void mheap_free_locked(uintptr_t start, size_t size, unsigned use);

/* Resizes a manual block without copying. Returns its start, which changes only for a huge block,
 * or 0 with the block unchanged. Moves the block's entry in heap_arena.spans. */
[[nodiscard]] uintptr_t mheap_resize(uintptr_t start, size_t size, size_t new_size);

/* Releases about size dirty bytes to the OS, and returns the amount. The caller holds the
 * scavenger's lock, which excludes fork while pages are off the free bitmap. */
size_t mheap_release(size_t size);

void mheap_check(void);
