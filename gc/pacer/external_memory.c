#include "gc/pacer/external_memory.h"

#include <dusk/control.h>

#include "alloc/pages/heap_arena.h"
#include "base/atomic.h"
#include "base/fatal.h"

static AO_t external_bytes, min_external_bytes;

void external_memory_add(size_t size) {
    if (size >> ADDRESS_BITS)
        fatal("dusk_add_external: size (%zu) exceeds the address space", size);
    AO_fetch_and_add(&external_bytes, size);
}

void dusk_remove_external(size_t size) {
    size_t old_bytes = AO_fetch_and_add(&external_bytes, -size);
    if (size > old_bytes)
        fatal("dusk_remove_external: size (%zu) exceeds the %zu bytes that dusk_add_external has "
              "added; remove each size only once",
              size, old_bytes);
    for (size_t min_bytes; old_bytes - size < (min_bytes = AO_load(&min_external_bytes));)
        AO_compare_and_swap(&min_external_bytes, min_bytes, old_bytes - size);
}

size_t external_memory_get_bytes(void) {
    return AO_load(&external_bytes);
}

size_t external_memory_take_minimum(void) {
    return AO_swap_full(&min_external_bytes, AO_load(&external_bytes));
}
