/* The slice fast paths, and the expansion of the slice macros. */
#ifndef DUSK_INTERNAL_SLICE_H
#define DUSK_INTERNAL_SLICE_H

#include <dusk/element.h>

/* The item is variadic in these macros because a braced initializer may contain commas. */
#define DUSK_SLICE_STORE_AT_(function, slice, index, ...)           \
    __extension__({                                                 \
        DUSK_ITEM_TYPE_(slice) dusk_item_ = __VA_ARGS__;            \
        function(DUSK_SLICE_ARGUMENTS_(slice), index, &dusk_item_); \
    })

#define DUSK_SLICE_APPEND_(slice, ...)                                \
    __extension__({                                                   \
        DUSK_ITEM_TYPE_(slice) dusk_item_ = __VA_ARGS__;              \
        dusk_slice_append(DUSK_SLICE_ARGUMENTS_(slice), &dusk_item_); \
    })

#define DUSK_SLICE_APPEND_ALL_(slice, items, count)                              \
    __extension__({                                                              \
        DUSK_ITEM_TYPE_(slice) const *dusk_items_ = (items);                     \
        dusk_slice_append_all(DUSK_SLICE_ARGUMENTS_(slice), dusk_items_, count); \
    })

#define DUSK_SLICE_AT_(slice, index) \
    (*(__typeof__(&(slice)->data[0]))dusk_slice_at(DUSK_SLICE_ARGUMENTS_(slice), index))

#define DUSK_SLICE_POP_(slice)                                               \
    __extension__({                                                          \
        __typeof__(&*(slice)) dusk_popped_ = (slice);                        \
        DUSK_ITEM_TYPE_(slice)                                               \
        dusk_last_ = DUSK_SLICE_AT_(dusk_popped_, dusk_popped_->length - 1); \
        dusk_slice_drop_last(DUSK_SLICE_ARGUMENTS_(dusk_popped_));           \
        dusk_last_;                                                          \
    })

#define DUSK_SLICE_SUB_(slice, from, to)                                                       \
    __extension__({                                                                            \
        dusk_slice dusk_untyped_ = dusk_slice_sub(DUSK_SLICE_ARGUMENTS_(slice), from, to);     \
        __typeof__(*(slice)) dusk_typed_ = {(__typeof__(&(slice)->data[0]))dusk_untyped_.data, \
                                            dusk_untyped_.length, dusk_untyped_.capacity};     \
        dusk_typed_;                                                                           \
    })

#define DUSK_ITEM_TYPE_(slice) DUSK_UNQUALIFIED_(__typeof__((slice)->data[0]))
#define DUSK_SLICE_ARGUMENTS_(slice)                                                            \
    (slice),                                                                                    \
        dusk_make_element_(sizeof(DUSK_ITEM_TYPE_(slice)), __alignof__(DUSK_ITEM_TYPE_(slice)), \
                           DUSK_IS_CONST_(__typeof__((slice)->data[0])))

DUSK_API void dusk_slice_grow(void *slice, size_t element_size, bool is_scanned, size_t count);
DUSK_API void dusk_slice_bad_index(size_t index, size_t length) __attribute__((noreturn, cold));
DUSK_API void dusk_slice_bad_range(size_t from, size_t to, size_t limit)
    __attribute__((noreturn, cold));

DUSK_INLINE struct dusk_element dusk_make_element_(uint32_t size, uint16_t alignment,
                                                   bool is_scanned) {
    struct dusk_element element = {size, alignment, is_scanned};
    return element;
}

DUSK_PUBLIC_INLINE const void *dusk_slice_at(const void *slice, struct dusk_element element,
                                             size_t index) {
    const dusk_slice *self = (const dusk_slice *)slice;
    if (DUSK_UNLIKELY(index >= self->length))
        dusk_slice_bad_index(index, self->length);
    return (const char *)self->data + index * element.size;
}

DUSK_PUBLIC_INLINE void dusk_slice_set(const void *slice, struct dusk_element element, size_t index,
                                       const void *item) {
    dusk_write_element_(element, dusk_slice_at(slice, element, index), item);
}

DUSK_PUBLIC_INLINE void dusk_slice_append(void *slice, struct dusk_element element,
                                          const void *item) {
    dusk_slice *self = (dusk_slice *)slice;
    size_t length = self->length;
    if (DUSK_UNLIKELY(length >= self->capacity))
        dusk_slice_grow(slice, element.size, element.is_scanned, 1);
    dusk_write_element_(element, (const char *)self->data + length * element.size, item);
    self->length = length + 1;
}

DUSK_PUBLIC_INLINE void dusk_slice_drop_last(void *slice, struct dusk_element element) {
    dusk_slice *self = (dusk_slice *)slice;
    size_t last_index = self->length - 1;
    dusk_slice_set(slice, element, last_index, NULL);
    self->length = last_index;
}

/* A result with no capacity has NULL data: a past-the-end pointer would retain the next object. */
DUSK_PUBLIC_INLINE dusk_slice dusk_slice_sub(const void *slice, struct dusk_element element,
                                             size_t from, size_t to) {
    const dusk_slice *self = (const dusk_slice *)slice;
    if (DUSK_UNLIKELY(from > to || to > self->capacity))
        dusk_slice_bad_range(from, to, self->capacity);
    dusk_slice subslice = {NULL, to - from, self->capacity - from};
    if (subslice.capacity)
        subslice.data = (const char *)self->data + from * element.size;
    return subslice;
}

#endif
