#include "alloc/pages/heap_arena.h"

#include <string.h>

#include "alloc/pages/class_maps.h"
#include "base/metadata.h"
#include "base/sanitizers.h"

struct heap_arena *arena_map[ARENA_SLOTS];

static struct metadata_pool arena_pool = {sizeof(struct heap_arena), nullptr};
/* Atomic bounds on the used part of arena_map. */
static AO_t lowest_slot = ARENA_SLOTS;
static AO_t highest_slot;

static void widen_bounds(size_t slot) {
    for (size_t old; slot < (old = AO_load(&lowest_slot));)
        AO_compare_and_swap(&lowest_slot, old, slot);
    for (size_t old; slot > (old = AO_load(&highest_slot));)
        AO_compare_and_swap(&highest_slot, old, slot);
}

/* If THP is enabled for all mappings, touching one entry would make 2 MiB resident. */
static void disable_huge_pages(void *table, size_t size) {
    uintptr_t start = align_up((uintptr_t)table, os_get_page_size());
    os_advise_huge_pages((void *)start, size - os_get_page_size(), false);
}

bool arena_register(uintptr_t start, size_t size, bool huge) {
    if (!class_maps.window) {
        class_maps_set_window(start);
        disable_huge_pages(class_maps.by_page, sizeof class_maps.by_page);
        disable_huge_pages(arena_map, sizeof arena_map);
    }
    for (uintptr_t base = start; base < start + size; base += ARENA_BYTES) {
        struct heap_arena *arena = metadata_pool_alloc(&arena_pool);
        if (!arena) {
            arena_unregister(start, base - start);
            return false;
        }
        arena->base = base;
        arena->huge = huge;
        uint8_t *classes = class_maps_find_page_classes(base);
        arena->page_class = classes ? classes : arena->own_page_class;
        if (!huge) {
            arena->huge_page_chunks = 0;
            arena->touched_page_count = 0;
            memset(arena->free, 0xff, sizeof arena->free);
            memset(arena->dirty, 0, sizeof arena->dirty);
        }
        widen_bounds(base >> ARENA_SHIFT);
        sanitizer_add_roots(base, ARENA_BYTES);
        /* Release: publishes the fields. Pairs with the acquire in arena_find. */
        AO_ptr_store_release(&arena_map[base >> ARENA_SHIFT], arena);
    }
    return true;
}

void arena_unregister(uintptr_t start, size_t size) {
    for (uintptr_t base = start; base < start + size; base += ARENA_BYTES) {
        struct heap_arena *arena = AO_swap_full(&arena_map[base >> ARENA_SHIFT], nullptr);
        if (!arena)
            continue;
        metadata_pool_free(&arena_pool, arena);
        sanitizer_remove_roots(base, ARENA_BYTES);
    }
}

struct heap_arena *arena_find_next(uintptr_t address) {
    size_t last = AO_load(&highest_slot);
    for (size_t slot = max_size(address >> ARENA_SHIFT, AO_load(&lowest_slot)); slot <= last;
         slot++) {
        struct heap_arena *arena = arena_find(slot << ARENA_SHIFT);
        if (arena)
            return arena;
    }
    return nullptr;
}
