/* Size classes: 8, 16, 24, steps of 16 up to 256, and then seven to each doubling up to 32 KiB.
 * Above 128 bytes, rounding wastes at most an eighth of a block. Class 0 is for large blocks. */
#pragma once

#include "base/common.h"

constexpr size_t MAX_SMALL_BYTES = 32 * KIB;

enum {
    CLASS_COUNT = 68,
    CLASS_16 = 2,
    CLASS_256 = 18,
    CLASSES_PER_DOUBLING = 7,
};

/* The smallest class for a size of 0 to MAX_SMALL_BYTES bytes. */
static inline unsigned size_class_find(size_t size) {
    if (size <= 32)
        return size ? (unsigned)(size + 7) / 8 : 1;
    if (size <= 256)
        return (unsigned)(size + 15) / 16 + 2;
    unsigned order = 63 - (unsigned)__builtin_clzl(size - 1);
    unsigned eighth = (unsigned)((size - 1) >> (order - 3)) % 8;
    return CLASS_256 + 1 + (order - 8) * CLASSES_PER_DOUBLING + eighth - (eighth == 7);
}

static inline size_t size_class_get_size(unsigned size_class) {
    if (size_class <= 4)
        return (size_t)size_class * 8;
    if (size_class <= CLASS_256)
        return (size_t)(size_class - 2) * 16;
    unsigned doubling = (size_class - CLASS_256 - 1) / CLASSES_PER_DOUBLING;
    unsigned eighth = (size_class - CLASS_256 - 1) % CLASSES_PER_DOUBLING;
    return (size_t)(9 + eighth + (eighth == 6)) << (5 + doubling);
}

/* The smallest class that holds size bytes at addresses aligned to alignment, or 0 if there is
 * none. Spans are page-aligned, so alignment must not exceed PAGE_BYTES. */
static inline unsigned size_class_find_aligned(size_t size, size_t alignment) {
    if (size > MAX_SMALL_BYTES)
        return 0;
    unsigned size_class = size_class_find(align_up(size, alignment));
    while (size_class_get_size(size_class) & (alignment - 1))
        size_class++;
    return size_class;
}

/* malloc aligns to 16 above 8 bytes, so it skips the 24-byte class. */
static inline unsigned size_class_find_for_malloc(size_t size) {
    return size_class_find(size > 8 ? align_up(size, 16) : size);
}

/* offset / size is (offset * reciprocal) >> 40, exactly, for offsets under 16 MiB. */
static inline uint64_t slot_compute_reciprocal(size_t size) {
    return (((uint64_t)1 << 40) + size - 1) / size;
}

static inline size_t slot_compute_index(size_t offset, uint64_t reciprocal) {
    return (offset * reciprocal) >> 40;
}

/* For offsets under 1 MiB, offset * reciprocal has one of these bits unless a slot starts there. */
constexpr uint64_t SLOT_REMAINDER_BITS = (((uint64_t)1 << 40) - ((uint64_t)1 << 20));
