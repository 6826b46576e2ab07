/* The collector's state for each chunk of an arena. A chunk is one huge page, and is the unit of
 * write tracking: see gc/barrier/dirty_pages.h. */
#pragma once

#include "alloc/pages/heap_arena.h"
#include "base/os.h"
#include "base/range.h"

static inline struct arena_chunk *chunk_get(struct heap_arena *arena, uintptr_t address) {
    return &arena->chunks[address % ARENA_BYTES / OS_HUGE_PAGE_SIZE];
}

/* address is in an arena. */
static inline struct arena_chunk *chunk_lookup(uintptr_t address) {
    return chunk_get(arena_find(address), address);
}

/* Adds delta to conservative_span_count in each chunk that pages overlaps. */
void chunk_add_conservative_spans(struct range pages, int delta);

/* An upward call to gc/barrier/. */
struct chunk_hooks {
    /* pages lies within one chunk that has is_protected set. */
    void (*unprotect)(struct range pages);
};

/* In a pause, before any is_protected is set. */
void chunk_set_hooks(const struct chunk_hooks *hooks);

/* Allocation is about to write to all these pages, so this avoids a write fault on each. The caller
 * holds its work lock. */
void chunk_prepare_allocation(struct range pages);
