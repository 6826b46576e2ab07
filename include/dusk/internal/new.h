/* The allocation fast paths, and the expansion of the allocation macros. */
#ifndef DUSK_INTERNAL_NEW_H
#define DUSK_INTERNAL_NEW_H

#include <dusk/barrier.h>

DUSK_API void *dusk_new_slow(struct dusk_type *type, bool may_fail);
DUSK_API void *dusk_new_counted_slow(struct dusk_type *type, size_t count, bool may_fail);
DUSK_API void *dusk_new_refs_slow(size_t count, bool may_fail);
DUSK_API void *dusk_new_bytes_slow(size_t size, bool may_fail);
DUSK_API void *dusk_new_plain_slow(size_t size, bool may_fail);

#define DUSK_NEW_(type, may_fail) \
    ((type##_dusk_object *)dusk_new_(&(type), sizeof(type##_dusk_object), may_fail))

#define DUSK_NEW_TAIL_(type, count, may_fail)                                   \
    ((type##_dusk_object *)dusk_new_counted_(                                   \
        &(type),                                                                \
        (size_t)type##_dusk_tail_offset +                                       \
            DUSK_REQUIRE_(type##_dusk_element_size != 0, #type " has no tail"), \
        type##_dusk_element_size, count, may_fail))

#define DUSK_NEW_ARRAY_(type, count, may_fail)                                      \
    ((type##_dusk_object *)dusk_new_counted_(                                       \
        &(type), DUSK_REQUIRE_(type##_dusk_element_size == 0, #type " has a tail"), \
        sizeof(type##_dusk_object), count, may_fail))

/* The slot size of a type of `size` bytes that has a dedicated span class. */
DUSK_INLINE size_t dusk_get_slot_size_(size_t size) {
    return size < 16 ? 16 : (size + 7) & ~(size_t)7;
}

DUSK_INLINE void *dusk_new_(struct dusk_type *type, size_t size, bool may_fail) {
    unsigned span_class = __atomic_load_n(&type->cache.run, __ATOMIC_RELAXED);
    void *object;
    if (dusk_buffer_allocate_(&dusk_get_mutator_()->runs[span_class], dusk_get_slot_size_(size),
                              &object))
        return object;
    return dusk_new_slow(type, may_fail);
}

/* The stores of DUSK_NEW_WITH need no barrier. They overwrite zeroes, and the object is young until
 * the next snapshot pause. If one has occurred since the allocation, the contents were roots in it,
 * and so are promoted with the object. Only verify=1, a sanitizer and a cycle that has yet to take
 * its snapshot must observe them. */
DUSK_INLINE bool dusk_stores_need_slow_path_(void) {
    return DUSK_UNLIKELY(dusk_get_mutator_()->barrier >= DUSK_BARRIER_SLOW_PATH);
}

/* No collected address is below 1 << DUSK_MIN_ADDRESS_SHIFT. */
enum { DUSK_MIN_ADDRESS_SHIFT = 26 };

/* Whether `word`, without its tag, points into a span of the collected heap. */
DUSK_API bool dusk_is_collected_address(uintptr_t word);

/* Whether a word of `contents` outside `listed_mask` may point at a collected object, in which case
 * dusk_move must see the copy. Folds to false for a struct whose words are all listed. */
DUSK_INLINE bool dusk_has_unlisted_pointer_(const void *contents, size_t size, size_t alignment,
                                            uint64_t listed_mask) {
    const uintptr_t high_address_bits =
        ((uintptr_t)1 << DUSK_ADDRESS_BITS) - ((uintptr_t)1 << DUSK_MIN_ADDRESS_SHIFT);
    if (alignment < sizeof(uintptr_t))
        return false;
    if (size > 64 * sizeof(uintptr_t))
        return true;
    DUSK_PRAGMA_(GCC unroll 64)
    for (size_t index = 0; index < size / sizeof(uintptr_t); index++) {
        uintptr_t word;
        if (listed_mask >> index & 1)
            continue;
        __builtin_memcpy(&word, (const char *)contents + index * sizeof word, sizeof word);
        __asm__("" : "+r"(word)); /* gives padding bytes a definite value */
        if (DUSK_UNLIKELY(word & high_address_bits) && dusk_is_collected_address(word))
            return true;
    }
    return false;
}

/* Only dusk_copy_ escapes, so that dusk_contents_ can stay in registers. */
#define DUSK_NEW_WITH_(type, ...)                                                           \
    __extension__({                                                                         \
        DUSK_BEGIN_PARTIAL_INITIALIZER_                                                     \
        const type##_dusk_object dusk_contents_ = {__VA_ARGS__};                            \
        DUSK_END_PARTIAL_INITIALIZER_                                                       \
        type##_dusk_object *dusk_object_ = DUSK_NEW_(type, false);                          \
        if (dusk_stores_need_slow_path_() ||                                                \
            dusk_has_unlisted_pointer_(&dusk_contents_, sizeof dusk_contents_,              \
                                       __alignof__(type##_dusk_object),                     \
                                       type##_dusk_listed_mask)) {                          \
            const type##_dusk_object dusk_copy_ = dusk_contents_;                           \
            dusk_move(dusk_object_, &dusk_copy_, sizeof dusk_copy_);                        \
        } else {                                                                            \
            __builtin_memcpy((void *)dusk_object_, &dusk_contents_, sizeof dusk_contents_); \
        }                                                                                   \
        dusk_object_;                                                                       \
    })

DUSK_INLINE void *dusk_new_counted_(struct dusk_type *type, size_t header_size, size_t element_size,
                                    size_t count, bool may_fail) {
    size_t size = header_size + count * element_size;
    if (count <= DUSK_MAX_INLINE_SIZE && size - 1 < DUSK_MAX_INLINE_SIZE) {
        size_t unit_count = (size + 15) / 16;
        unsigned span_class =
            __atomic_load_n(&type->cache.sized_span_classes[unit_count - 1], __ATOMIC_RELAXED);
        void *object;
        if (dusk_buffer_allocate_(&dusk_get_mutator_()->runs[span_class], unit_count * 16, &object))
            return object;
    }
    return dusk_new_counted_slow(type, count, may_fail);
}

/* For 1 to DUSK_MAX_INLINE_SIZE bytes. The size classes there are 8, 16, 24, 32, 48, 64 and so on.
 */
DUSK_INLINE bool dusk_allocate_sized_(struct dusk_mutator *self, unsigned first_span_class,
                                      size_t size, void **object) {
    size_t unit_count = (size + 15) / 16;
    size_t size_class = unit_count + 1 + (unit_count > 1);
    return dusk_buffer_allocate_(&self->runs[first_span_class + size_class], unit_count * 16,
                                 object);
}

/* For 1 to 15 bytes. The snapshot pause advances the cursor to the next block. If this function
 * then moves it back, a register pointed into the current block at that pause, so it survives. */
DUSK_INLINE bool dusk_allocate_tiny_(size_t size, void **object) {
    uintptr_t mask = ((uintptr_t)1 << (63 - __builtin_clzl(size))) - 1;
    volatile struct dusk_allocation_buffer *buffer =
        &dusk_get_mutator_()->runs[DUSK_SPAN_CLASS_TINY];
    uintptr_t start = (buffer->cursor + mask) & ~mask;
    if (size & mask) {
        uintptr_t last_block = (start + size - 1) & ~(uintptr_t)(DUSK_TINY_BLOCK_SIZE - 1);
        start = last_block > start ? last_block : start;
    }
    return dusk_buffer_allocate_at_(buffer, start, size, object);
}

DUSK_INLINE void *dusk_new_refs_(size_t count, bool may_fail) {
    void *object;
    if (count - 1 < DUSK_MAX_INLINE_SIZE / sizeof(void *) &&
        dusk_allocate_sized_(dusk_get_mutator_(), DUSK_SPAN_CLASS_REFS, count * sizeof(void *),
                             &object))
        return object;
    return dusk_new_refs_slow(count, may_fail);
}

DUSK_INLINE void *dusk_new_bytes_(size_t size, bool may_fail) {
    void *object;
    if (size - 1 < DUSK_MAX_INLINE_SIZE &&
        (size < DUSK_TINY_BLOCK_SIZE
             ? dusk_allocate_tiny_(size, &object)
             : dusk_allocate_sized_(dusk_get_mutator_(), DUSK_SPAN_CLASS_BYTES, size, &object)))
        return object;
    return dusk_new_bytes_slow(size, may_fail);
}

/* For a slot of 1 to DUSK_MAX_INLINE_SIZE bytes. A pause discards these allocation buffers,
 * so this is a critical section. */
DUSK_INLINE bool dusk_allocate_conservative_(size_t size, void **object) {
    struct dusk_mutator *self = dusk_get_mutator_();
    dusk_enter_critical_section_(self);
    bool is_allocated = dusk_allocate_sized_(self, DUSK_SPAN_CLASS_CONSERVATIVE, size, object);
    dusk_leave_critical_section_(self);
    return is_allocated;
}

/* A conservative object has one extra byte, so that a past-the-end pointer points into it. */
DUSK_INLINE void *dusk_new_conservative_(size_t size, bool may_fail) {
    void *object;
    if (size < DUSK_MAX_INLINE_SIZE && dusk_allocate_conservative_(size + 1, &object))
        return object;
    return dusk_new_plain_slow(size, may_fail);
}

DUSK_PUBLIC_INLINE void *dusk_gc_malloc(size_t size) {
    return dusk_new_conservative_(size, false);
}

DUSK_PUBLIC_INLINE void *dusk_try_gc_malloc(size_t size) {
    return dusk_new_conservative_(size, true);
}

DUSK_PUBLIC_INLINE void *dusk_new(struct dusk_type *type) {
    return dusk_new_(type, type->size, false);
}

DUSK_PUBLIC_INLINE void *dusk_try_new(struct dusk_type *type) {
    return dusk_new_(type, type->size, true);
}

DUSK_INLINE size_t dusk_get_element_size_(const struct dusk_type *type) {
    return type->element_size ? type->element_size : type->size;
}

DUSK_PUBLIC_INLINE void *dusk_new_counted(struct dusk_type *type, size_t count) {
    return dusk_new_counted_(type, type->tail_offset, dusk_get_element_size_(type), count, false);
}

DUSK_PUBLIC_INLINE void *dusk_try_new_counted(struct dusk_type *type, size_t count) {
    return dusk_new_counted_(type, type->tail_offset, dusk_get_element_size_(type), count, true);
}

DUSK_PUBLIC_INLINE void *dusk_new_refs(size_t count) {
    return dusk_new_refs_(count, false);
}

DUSK_PUBLIC_INLINE void *dusk_try_new_refs(size_t count) {
    return dusk_new_refs_(count, true);
}

DUSK_PUBLIC_INLINE void *dusk_new_bytes(size_t size) {
    return dusk_new_bytes_(size, false);
}

DUSK_PUBLIC_INLINE void *dusk_try_new_bytes(size_t size) {
    return dusk_new_bytes_(size, true);
}

#endif
