/* An in-place sort that allocates nothing. It is not stable. */
#pragma once

#include "base/common.h"

/* The elements are numbered from 0, and only the callbacks touch them. */
struct heapsort_array {
    bool (*is_less)(void *context, size_t first, size_t second);
    void (*swap)(void *context, size_t first, size_t second);
    void *context;
};

static inline void heapsort_sift_down(struct heapsort_array array, size_t parent, size_t count) {
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && array.is_less(array.context, child, child + 1);
        if (!array.is_less(array.context, parent, child))
            return;
        array.swap(array.context, parent, child);
    }
}

static inline void heapsort_sort(struct heapsort_array array, size_t count) {
    for (size_t parent = count / 2; parent-- > 0;)
        heapsort_sift_down(array, parent, count);
    while (count-- > 1) {
        array.swap(array.context, 0, count);
        heapsort_sift_down(array, 0, count);
    }
}
