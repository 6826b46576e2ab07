/* Vector operations on a span's mark bytes, one group of MARK_GROUP_SLOTS at a time. */
#pragma once

#include "base/arch/cpu.h"
#include "gc/heap/span.h"

typedef uint8_t mark_group __attribute__((vector_size(16), may_alias));

static_assert(sizeof(mark_group) == MARK_GROUP_SLOTS);

constexpr unsigned MARK_GROUP_FULL_MASK = 0xffff;
constexpr size_t MARK_WINDOW_SLOTS = 64;

/* A bit for each byte that is zero. */
static inline unsigned mark_group_get_zero_mask(mark_group group) {
    return dusk_extract_byte_mask_((dusk_byte_vector_)(group == 0));
}

/* A bit for each free slot in the group that starts at first_index. */
static inline unsigned mark_table_get_group_free_mask(const struct gc_span *span,
                                                      size_t first_index) {
    return mark_group_get_zero_mask(*(const mark_group *)&span->marks[first_index]);
}

/* The same for up to MARK_WINDOW_SLOTS slots. */
static inline uint64_t mark_table_get_window_free_mask(const struct gc_span *span,
                                                       size_t first_index) {
    uint64_t mask = 0;
    for (size_t offset = 0; offset < MARK_WINDOW_SLOTS && first_index + offset < span->slot_count;
         offset += MARK_GROUP_SLOTS)
        mask |= (uint64_t)mark_table_get_group_free_mask(span, first_index + offset) << offset;
    return mask;
}

/* The first slot in [index, end_index) that is free, or allocated if !is_free. Otherwise end_index.
 */
static inline size_t mark_table_find_next(const struct gc_span *span, size_t index,
                                          size_t end_index, bool is_free) {
    for (; index < end_index; index = align_down(index, MARK_GROUP_SLOTS) + MARK_GROUP_SLOTS) {
        unsigned mask = mark_table_get_group_free_mask(span, align_down(index, MARK_GROUP_SLOTS));
        mask = (is_free ? mask : ~mask & MARK_GROUP_FULL_MASK) >> index % MARK_GROUP_SLOTS;
        if (mask)
            return min_size(index + (size_t)__builtin_ctz(mask), end_index);
    }
    return end_index;
}

struct sweep_result {
    size_t free_count;
    bool has_young, has_old;
};

static_assert(MAX_SLOTS_PER_SPAN / MARK_GROUP_SLOTS <= UINT8_MAX,
              "no lane of free_counts overflows");

/* Frees the white slots, and makes young those that were allocated black. */
static inline struct sweep_result mark_table_sweep(struct gc_span *span) {
    const mark_group white = (mark_group){0} + phase.white;
    mark_group free_counts = {0};
    mark_group mark_union = {0};
    for (size_t index = 0; index < span->slot_count; index += MARK_GROUP_SLOTS) {
        mark_group *group = (mark_group *)&span->marks[index];
        mark_group marks = *group & ~white;
        marks ^= (mark_group)(marks == MARK_ALLOCATED_BLACK) & (MARK_ALLOCATED_BLACK ^ MARK_YOUNG);
        *group = marks;
        free_counts -= (mark_group)(marks == 0);
        mark_union |= marks;
    }
    return (struct sweep_result){
        .free_count = cpu_sum_bytes((dusk_byte_vector_)free_counts),
        .has_young = mark_group_get_zero_mask(mark_union & MARK_YOUNG) != MARK_GROUP_FULL_MASK,
        .has_old = mark_group_get_zero_mask(mark_union & phase.old) != MARK_GROUP_FULL_MASK,
    };
}
