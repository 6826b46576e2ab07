/* heapArenas: the heap's address space in aligned units of 64 MiB, and the map from an address to
 * its span. A lookup takes no lock, and is safe for any address. */
#pragma once

#include "alloc/pages/page_geometry.h"
#include "base/atomic.h"

struct mspan;
struct gc_span;

struct heap_arena {
    void *pool_link; /* the free-list link, so that base stays readable after the record is freed */
    uintptr_t base;
    bool huge; /* part of one block that has a dedicated mapping */

    /* Under mheap_lock. */
    size_t index;                /* the position in the search order */
    uint32_t huge_page_chunks;   /* a bit for each chunk with MADV_HUGEPAGE */
    size_t touched_page_count;   /* the high-water mark: no later page was ever allocated */
    uint64_t free[ARENA_WORDS];  /* a bit for each page */
    uint64_t dirty[ARENA_WORDS]; /* free, resident and possibly nonzero */

    /* A page's entries are written by the page's owner, and are zero while it is free. */
    uint8_t *page_class;                    /* of the program's small blocks; see class_maps.h */
    struct mspan *spans[ARENA_PAGES];       /* manual; of a large block, the first page only */
    struct gc_span *collected[ARENA_PAGES]; /* the collector's */

    /* The collector's too, for each 2 MiB. See gc/barrier/dirty_pages.h. */
    struct arena_chunk {
        volatile unsigned conservative_span_count;
        volatile unsigned is_protected; /* a hint */
    } chunks[ARENA_CHUNKS];

    uint8_t own_page_class[ARENA_PAGES]; /* for an arena outside the window */
};

/* 16 or 32 MiB of address space, of which a page or two is ever touched. */
extern struct heap_arena *arena_map[ARENA_SLOTS];

static inline struct heap_arena *arena_find(uintptr_t address) {
    size_t slot = address >> ARENA_SHIFT;
    return LIKELY(slot < ARENA_SLOTS) ? AO_ptr_load_acquire(&arena_map[slot]) : nullptr;
}

static inline size_t arena_get_page_index(uintptr_t address) {
    return (address >> PAGE_SHIFT) % ARENA_PAGES;
}

/* The class of one of the program's small blocks, or 0 for any other address. */
static inline unsigned arena_find_size_class(const void *block) {
    uintptr_t address = (uintptr_t)block;
    const struct heap_arena *arena = address % WORD_SIZE ? nullptr : arena_find(address);
    return arena ? arena->page_class[arena_get_page_index(address)] : 0;
}

/* Adds the arenas that cover a mapped, arena-aligned range to arena_map. Returns false, with none
 * added, if metadata allocation fails. The caller holds mheap_lock. */
[[nodiscard]] bool arena_register(uintptr_t start, size_t size, bool huge);

/* Removes the registered arenas of the range. This must precede munmap, or a new mapping at the
 * same address could be registered first. */
void arena_unregister(uintptr_t start, size_t size);

/* The first arena whose base is at or after address, or nullptr. For walking the heap while the
 * world is stopped. */
struct heap_arena *arena_find_next(uintptr_t address);

#define FOR_EACH_ARENA(arena)                                    \
    for (struct heap_arena *arena = arena_find_next(0); (arena); \
         (arena) = arena_find_next((arena)->base + ARENA_BYTES))
