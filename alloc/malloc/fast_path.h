/* The fast paths, which are inlined into dusk's functions and into libc's names. Each ends in at
 * most one call. */
#pragma once

#include <stdckdint.h>
#include <string.h>

#include "alloc/malloc/mcache.h"
#include "alloc/pages/class_maps.h"

[[nodiscard]] void *malloc_slow(size_t size) PRIVATE_EXPORT(malloc_slow);
[[nodiscard]] void *calloc_slow(size_t size) PRIVATE_EXPORT(calloc_slow);
[[nodiscard]] void *aligned_alloc_slow(size_t alignment, size_t size)
    PRIVATE_EXPORT(aligned_alloc_slow);
[[nodiscard]] void *realloc_slow(void *block, size_t size) PRIVATE_EXPORT(realloc_slow);
void free_slow(void *block) PRIVATE_EXPORT(free_slow);

/* dusk_trim, but leaves pad_bytes of free pages resident. */
size_t trim_with_pad(size_t pad_bytes) PRIVATE_EXPORT(trim_with_pad);

/* nullptr if the thread's bin is empty. */
static inline void *malloc_cached(size_t size) {
    return LIKELY(size <= MAX_SMALL_BYTES) ? bin_pop(mcache_current, class_maps_find_by_size(size))
                                           : nullptr;
}

static inline void *malloc_fast(size_t size) {
    void *block = malloc_cached(size);
    return LIKELY(block) ? block : malloc_slow(size);
}

static inline void free_fast(void *block) {
    if (LIKELY(class_maps_contains(block)) &&
        LIKELY(bin_push(mcache_current, class_maps_find_by_address(block), block)))
        return;
    if (block)
        free_slow(block);
}

/* SIZE_MAX on overflow, which no allocation can satisfy. */
static inline size_t compute_array_size(size_t count, size_t size) {
    size_t total = 0;
    return UNLIKELY(ckd_mul(&total, count, size)) ? SIZE_MAX : total;
}

static inline void *calloc_fast(size_t count, size_t size) {
    size_t total = compute_array_size(count, size);
    void *block = malloc_cached(total);
    return LIKELY(block) ? memset(block, 0, total) : calloc_slow(total);
}

/* If size is a multiple of a power of two, so is the block size of its class. */
static inline void *aligned_alloc_fast(size_t alignment, size_t size) {
    void *block = nullptr;
    if (LIKELY(is_power_of_two(alignment) && alignment <= PAGE_BYTES && size - 1 < MAX_SMALL_BYTES))
        block = malloc_cached(align_up(size, alignment));
    return LIKELY(block) ? block : aligned_alloc_slow(alignment, size);
}

/* Whether realloc keeps a block of usable_size bytes unchanged. */
static inline bool realloc_fits(size_t usable_size, size_t size) {
    return size <= usable_size && size > usable_size / 2;
}

static inline void *realloc_fast(void *block, size_t size) {
    if (!block)
        return malloc_fast(size);
    if (LIKELY(class_maps_contains(block) && !mcache_current->is_checked) &&
        realloc_fits(class_maps.sizes[class_maps_find_by_address(block)], size))
        return block;
    return realloc_slow(block, size);
}
