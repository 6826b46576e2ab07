#include <criterion/criterion.h>

#include "alloc/pages/class_maps.h"

Test(size_class, is_the_smallest_that_fits_and_wastes_at_most_an_eighth) {
    for (size_t size = 1; size <= MAX_SMALL_BYTES; size++) {
        unsigned size_class = size_class_find(size);
        size_t block_size = size_class_get_size(size_class);
        if (size_class >= CLASS_COUNT || block_size < size ||
            size_class_get_size(size_class - 1) >= size ||
            (size > 128 && block_size - size > block_size / 8))
            cr_assert_fail("%zu bytes get class %u of %zu", size, size_class, block_size);
    }
    cr_assert_eq(size_class_find(MAX_SMALL_BYTES), CLASS_COUNT - 1);
}

Test(size_class, the_fast_table_agrees) {
    class_maps_fill();
    for (size_t size = 0; size <= MAX_SMALL_BYTES; size++)
        if (class_maps_find_by_size(size) != size_class_find_for_malloc(size) ||
            (size > 8 && class_maps.sizes[class_maps_find_by_size(size)] % 16))
            cr_assert_fail("%zu bytes", size);
    cr_assert_eq(class_maps.sizes[0], 0);
}

Test(size_class, a_multiple_of_an_alignment_gets_an_aligned_class) {
    for (size_t alignment = 1; alignment <= PAGE_BYTES; alignment *= 2)
        for (size_t size = alignment; size <= MAX_SMALL_BYTES; size += alignment)
            if (size_class_get_size(size_class_find_for_malloc(size)) % alignment ||
                size_class_get_size(size_class_find_aligned(size - 1 + (size == 1), alignment)) %
                    alignment)
                cr_assert_fail("%zu bytes aligned to %zu", size, alignment);
}

Test(size_class, reciprocals_divide_exactly) {
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        size_t size = size_class_get_size(size_class);
        uint64_t reciprocal = slot_compute_reciprocal(size);
        for (size_t index = 1; index * size < 16 * MIB; index++)
            if (slot_compute_index(index * size, reciprocal) != index ||
                slot_compute_index(index * size - 1, reciprocal) != index - 1)
                cr_assert_fail("slot %zu of %zu bytes", index, size);
    }
}

Test(size_class, remainder_bits_identify_the_start_of_a_slot) {
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        size_t size = size_class_get_size(size_class);
        uint64_t reciprocal = slot_compute_reciprocal(size);
        for (size_t offset = 0; offset < MIB; offset += WORD_SIZE)
            if (!(offset * reciprocal & SLOT_REMAINDER_BITS) != !(offset % size))
                cr_assert_fail("offset %zu in slots of %zu bytes", offset, size);
    }
}
