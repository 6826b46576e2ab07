/* The lookup tables of the fast paths, in one object so that one base address reaches them all. A
 * zero entry leads to the slow path, so they are valid before they are initialized. */
#pragma once

#include "alloc/pages/page_geometry.h"
#include "alloc/pages/size_class.h"

/* The kernel places mappings adjacently, so one flat table covers nearly every heap. */
constexpr size_t WINDOW_BYTES = (size_t)64 << 30;

struct class_maps {
    uintptr_t window; /* the address of by_page[0]; set once, under mheap_lock */
    uint16_t sizes[CLASS_COUNT];
    uint8_t by_size[MAX_SMALL_BYTES / WORD_SIZE + 1]; /* indexed by size in words, rounded up */
    uint8_t by_page[WINDOW_BYTES / PAGE_BYTES] CACHE_ALIGNED;
};

extern struct class_maps class_maps PRIVATE_EXPORT(class_maps);

/* Initializes sizes and by_size, before the first bin opens. */
void class_maps_fill(void);

/* Places the window around the first arena. The caller holds mheap_lock. */
void class_maps_set_window(uintptr_t first_arena_base);

/* The part of by_page for the arena at base, or nullptr if that is outside the window. The caller
 * holds mheap_lock. */
uint8_t *class_maps_find_page_classes(uintptr_t base);

/* For up to MAX_SMALL_BYTES bytes. */
static inline size_t class_maps_find_by_size(size_t size) {
    return class_maps.by_size[(size + WORD_SIZE - 1) / WORD_SIZE];
}

/* False for nullptr, and for a pointer that is not word-aligned. */
static inline bool class_maps_contains(const void *block) {
    return !(((uintptr_t)block - class_maps.window) & ~(WINDOW_BYTES - WORD_SIZE));
}

static inline size_t class_maps_find_by_address(const void *block) {
    return class_maps.by_page[((uintptr_t)block - class_maps.window) / PAGE_BYTES];
}
