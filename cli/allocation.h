/* Allocation helpers that exit with status 1 when memory is exhausted. */
#pragma once

#include <stddef.h>

__attribute__((returns_nonnull)) void *check_allocation(void *allocated);

/* Returns an allocated string, which the caller frees. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_string(const char *format, ...);

/* Appends a zeroed element to `array` and returns its address. Only APPEND may have allocated
 * `array`, because the capacity is derived from `count`. */
#define APPEND(array, count) \
    ((array) = grow_array(array, count, sizeof *(array)), &(array)[(count)++])
__attribute__((returns_nonnull)) void *grow_array(void *array, size_t count, size_t size);
