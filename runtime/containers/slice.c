/* The slow paths of slices. */
#include <dusk/inspect.h>
#include <dusk/new.h>
#include <dusk/slice.h>
#include <stdckdint.h>
#include <string.h>

#include "base/fatal.h"
#include "gc/heap/layout_check.h"

constexpr size_t MAX_DOUBLING_CAPACITY = 256;

/* Saves short slices two reallocations, and is never a tiny block. */
constexpr size_t MIN_STORAGE_BYTES = 32;

void dusk_slice_bad_index(size_t index, size_t length) {
    fatal("index %td is out of range for a slice of length %zu", (ptrdiff_t)index, length);
}

void dusk_slice_bad_range(size_t from, size_t to, size_t limit) {
    fatal("the range from %td to %td is not within 0 to %zu of a slice", (ptrdiff_t)from,
          (ptrdiff_t)to, limit);
}

static char *get_element(const dusk_slice *self, struct dusk_element element, size_t index) {
    return (char *)self->data + index * element.size;
}

static void move_elements(struct dusk_element element, void *to, const void *from, size_t count) {
    if (element.is_scanned)
        dusk_move(to, from, count * element.size);
    else if (count)
        memmove(to, from, count * element.size);
}

static void clear_elements(struct dusk_element element, void *start, size_t count) {
    if (element.is_scanned)
        dusk_clear(start, count * element.size);
    else if (count)
        memset(start, 0, count * element.size);
}

/* The growth factor falls smoothly from 2 towards 1.25. */
static size_t compute_capacity(size_t capacity, size_t required_capacity) {
    if (required_capacity > 2 * capacity)
        return required_capacity;
    if (capacity < MAX_DOUBLING_CAPACITY)
        return 2 * capacity;
    while (capacity < required_capacity)
        capacity += (capacity + 3 * MAX_DOUBLING_CAPACITY) / 4;
    return capacity;
}

void dusk_slice_grow(void *slice, size_t element_size, bool is_scanned, size_t count) {
    dusk_slice *self = slice;
    size_t required_capacity = 0, size = 0;
    if (self->length > self->capacity)
        dusk_slice_bad_range(0, self->length, self->capacity);
    if (ckd_add(&required_capacity, self->length, count) ||
        ckd_mul(&size, compute_capacity(self->capacity, required_capacity), element_size) ||
        size > PTRDIFF_MAX)
        fatal("a slice of length %zu cannot grow by %td elements of %zu bytes", self->length,
              (ptrdiff_t)count, element_size);
    size = dusk_rounded_size(max_size(size, MIN_STORAGE_BYTES));
    void *storage = is_scanned ? dusk_new_refs(size / WORD_SIZE) : dusk_new_bytes(size);
    move_elements((struct dusk_element){.size = element_size, .is_scanned = is_scanned}, storage,
                  self->data, self->length);
    layout_check_store("dusk_slice_grow", (uintptr_t)&self->data, (uintptr_t)storage);
    dusk_store_((uintptr_t)&self->data, (uintptr_t)storage);
    self->capacity =
        is_power_of_two(element_size) ? size >> __builtin_ctzl(element_size) : size / element_size;
}

void dusk_slice_reserve(void *slice, struct dusk_element element, size_t count) {
    const dusk_slice *self = slice;
    if (count > saturating_sub(self->capacity, self->length))
        dusk_slice_grow(slice, element.size, element.is_scanned, count);
}

void dusk_slice_append_all(void *slice, struct dusk_element element, const void *items,
                           size_t count) {
    dusk_slice *self = slice;
    if (!items && count)
        fatal("dusk_slice_append_all: items is NULL, but count is %zu", count);
    dusk_slice_reserve(self, element, count);
    move_elements(element, get_element(self, element, self->length), items, count);
    self->length += count;
}

void dusk_slice_insert(void *slice, struct dusk_element element, size_t index, const void *item) {
    dusk_slice *self = slice;
    if (index > self->length)
        dusk_slice_bad_index(index, self->length);
    dusk_slice_reserve(self, element, 1);
    char *address = get_element(self, element, index);
    size_t trailing_count = self->length - index;
    move_elements(element, address + element.size, address, trailing_count);
    bool item_has_moved = (uintptr_t)item - (uintptr_t)address < trailing_count * element.size;
    move_elements(element, address, (const char *)item + (item_has_moved ? element.size : 0), 1);
    self->length++;
}

void dusk_slice_remove(void *slice, struct dusk_element element, size_t from, size_t to) {
    dusk_slice *self = slice;
    if (from > to || to > self->length)
        dusk_slice_bad_range(from, to, self->length);
    move_elements(element, get_element(self, element, from), get_element(self, element, to),
                  self->length - to);
    self->length -= to - from;
    clear_elements(element, get_element(self, element, self->length), to - from);
}

void dusk_slice_resize(void *slice, struct dusk_element element, size_t length) {
    dusk_slice *self = slice;
    if (length <= self->length) {
        dusk_slice_remove(self, element, length, self->length);
        return;
    }
    /* New storage is already zero, but spare capacity may hold the elements of a longer slice. */
    if (length <= self->capacity)
        clear_elements(element, get_element(self, element, self->length), length - self->length);
    else
        dusk_slice_reserve(self, element, length - self->length);
    self->length = length;
}

void dusk_slice_clip(void *slice) {
    dusk_slice *self = slice;
    self->capacity = self->length;
    if (!self->length)
        dusk_store_((uintptr_t)&self->data, 0);
}
