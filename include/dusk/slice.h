/* Slices: growable arrays in collected memory.
 *
 *     typedef DUSK_SLICE(struct node *) nodes;
 *     nodes all = {0};
 *     DUSK_SLICE_APPEND(&all, node);
 *
 * A slice may be a variable, or a member of a collected struct whose DUSK_TYPE lists `member.data`.
 * A zeroed slice is empty. Copy one by initialisation or with DUSK_COPY: the copies share their
 * storage. <dusk/element.h> says what it may hold.
 *
 * Each macro takes the slice's address, and evaluates its arguments once. An index or a range that
 * is out of bounds aborts. */
#ifndef DUSK_SLICE_H
#define DUSK_SLICE_H

#include <dusk/element.h>

#define DUSK_SLICE(T)                                    \
    struct {                                             \
        DUSK_STORED_(T) *const data;                     \
        size_t length;                                   \
        size_t capacity;                                 \
        DUSK_ASSERT_ELEMENT_(DUSK_ASSERT_IN_STRUCT_, T); \
    }

/* DUSK_SLICE_AT is the element, which is assignable if it is pointer-free. DUSK_SLICE_SET(slice,
 * index, item) writes any element.
 * Effects: none. */
#define DUSK_SLICE_AT(slice, index) DUSK_SLICE_AT_(slice, index)
#define DUSK_SLICE_SET(slice, index, ...) \
    DUSK_SLICE_STORE_AT_(dusk_slice_set, slice, index, __VA_ARGS__)

/* Appends in place if the capacity suffices, and otherwise after moving to new storage.
 * Effects: may collect.
 * Errors: as for DUSK_NEW. Growth aborts if the slice is a member whose `data` is not listed in
 * DUSK_TYPE. */
#define DUSK_SLICE_APPEND(slice, ...) DUSK_SLICE_APPEND_(slice, __VA_ARGS__)
#define DUSK_SLICE_APPEND_ALL(slice, items, count) DUSK_SLICE_APPEND_ALL_(slice, items, count)

/* Inserts an item before `index`. Effects and errors: as for DUSK_SLICE_APPEND. */
#define DUSK_SLICE_INSERT(slice, index, ...) \
    DUSK_SLICE_STORE_AT_(dusk_slice_insert, slice, index, __VA_ARGS__)

/* Removes the elements in [from, to), or removes and returns the last element. The vacated elements
 * are zeroed, so that they keep nothing alive.
 * Effects: none. */
#define DUSK_SLICE_REMOVE(slice, from, to) dusk_slice_remove(DUSK_SLICE_ARGUMENTS_(slice), from, to)
#define DUSK_SLICE_POP(slice) DUSK_SLICE_POP_(slice)

/* Ensures capacity for `count` more elements, or sets the length by removing from the end or
 * appending zeroes.
 * Effects and errors: as for DUSK_SLICE_APPEND. */
#define DUSK_SLICE_RESERVE(slice, count) dusk_slice_reserve(DUSK_SLICE_ARGUMENTS_(slice), count)
#define DUSK_SLICE_RESIZE(slice, length) dusk_slice_resize(DUSK_SLICE_ARGUMENTS_(slice), length)

/* A slice of the same type and storage, for [from, to). `to` may be up to the capacity. Appending
 * to the result overwrites the following elements, unless it is clipped first.
 * Effects: none. */
#define DUSK_SLICE_SUB(slice, from, to) DUSK_SLICE_SUB_(slice, from, to)

/* Reduces the capacity to the length, so that the next append moves to new storage.
 * Effects: none. */
#define DUSK_SLICE_CLIP(slice) dusk_slice_clip(slice)

typedef struct __attribute__((may_alias)) dusk_slice {
    const void *data;
    size_t length;
    size_t capacity;
} dusk_slice;

/* The macros as functions, with the same effects and errors. `slice` is the address of a dusk_slice
 * or of any DUSK_SLICE. */
DUSK_PUBLIC_INLINE const void *dusk_slice_at(const void *slice, struct dusk_element element,
                                             size_t index);
DUSK_PUBLIC_INLINE void dusk_slice_set(const void *slice, struct dusk_element element, size_t index,
                                       const void *item);
DUSK_PUBLIC_INLINE void dusk_slice_append(void *slice, struct dusk_element element,
                                          const void *item);
DUSK_PUBLIC_INLINE void dusk_slice_drop_last(void *slice, struct dusk_element element);
DUSK_PUBLIC_INLINE dusk_slice dusk_slice_sub(const void *slice, struct dusk_element element,
                                             size_t from, size_t to);
DUSK_API void dusk_slice_append_all(void *slice, struct dusk_element element, const void *items,
                                    size_t count);
DUSK_API void dusk_slice_insert(void *slice, struct dusk_element element, size_t index,
                                const void *item);
DUSK_API void dusk_slice_remove(void *slice, struct dusk_element element, size_t from, size_t to);
DUSK_API void dusk_slice_reserve(void *slice, struct dusk_element element, size_t count);
DUSK_API void dusk_slice_resize(void *slice, struct dusk_element element, size_t length);
DUSK_API void dusk_slice_clip(void *slice);

#include <dusk/internal/slice.h>

#endif
