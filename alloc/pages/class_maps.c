#include "alloc/pages/class_maps.h"

#include <string.h>

struct class_maps class_maps;

void class_maps_fill(void) {
    size_t words = 0;
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        size_t size = size_class_get_size(size_class);
        class_maps.sizes[size_class] = (uint16_t)size;
        if (size_class_find_for_malloc(size) != size_class)
            continue;
        memset(&class_maps.by_size[words], (int)size_class, size / WORD_SIZE + 1 - words);
        words = size / WORD_SIZE + 1;
    }
}

/* Most of the window is below the first arena, because the kernel usually maps downwards. */
void class_maps_set_window(uintptr_t first_arena_base) {
    class_maps.window =
        max_size(saturating_sub(first_arena_base, WINDOW_BYTES / 8 * 7), ARENA_BYTES);
}

uint8_t *class_maps_find_page_classes(uintptr_t base) {
    size_t offset = base - class_maps.window;
    return offset < WINDOW_BYTES ? &class_maps.by_page[offset / PAGE_BYTES] : nullptr;
}
