#include "cli/allocation.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *check_allocation(void *allocated) {
    if (!allocated)
        errx(1, "out of memory");
    return allocated;
}

char *format_string(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return check_allocation(length < 0 ? nullptr : text);
}

/* The capacity is `count` rounded up to a power of two. */
void *grow_array(void *array, size_t count, size_t element_size) {
    if (!(count & (count - 1)))
        array = check_allocation(reallocarray(array, count ? 2 * count : 1, element_size));
    memset((char *)array + count * element_size, 0, element_size);
    return array;
}
