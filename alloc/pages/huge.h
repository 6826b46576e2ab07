/* Arena-aligned mappings: the arenas, and huge blocks, which are too large for an arena.
 *
 * The mapping of a freed manual block is cached, and counts as retained until the scavenger unmaps
 * it. Every function here is called under mheap_lock, so an address is never registered in
 * arena_map before its previous owner has unregistered it. */
#pragma once

#include "alloc/pages/mheap_counts.h"

/* Maps size bytes, and registers the first registered_bytes in arena_map. Returns 0 on failure. */
[[nodiscard]] uintptr_t huge_map(size_t size, size_t alignment, size_t registered_bytes, bool huge);
void huge_unmap(uintptr_t start, size_t size);

[[nodiscard]] bool huge_alloc(size_t size, size_t alignment, unsigned use, struct page_run *run);

/* Resizes a manual block with mremap, without copying. Returns its start, or 0 with the block
 * unchanged. */
[[nodiscard]] uintptr_t huge_resize(uintptr_t start, size_t size, size_t new_size);

/* These two may release mheap_lock temporarily. The second returns the unmapped bytes, or 0 if no
 * mapping is cached. */
void huge_free(uintptr_t start, size_t size, unsigned use);
size_t huge_unmap_cached(void);

size_t huge_get_cached_bytes(void);
