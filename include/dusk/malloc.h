/* Manually managed memory, which the collector never scans. Each function behaves as the glibc
 * function of the same name does. Blocks above 8 bytes are aligned to 16. */
#ifndef DUSK_MALLOC_H
#define DUSK_MALLOC_H

#include <dusk/internal/api.h>

/* Effects: none. Errors: NULL with ENOMEM. */
DUSK_NODISCARD_API void *dusk_malloc(size_t size) __attribute__((malloc));
DUSK_NODISCARD_API void *dusk_calloc(size_t count, size_t size) __attribute__((malloc));

/* A `size` of 0 frees `block` and returns NULL.
 * Effects: none. Errors: NULL with ENOMEM, which leaves `block` unchanged. */
DUSK_API void *dusk_realloc(void *block, size_t size);

/* Effects: none. Errors: NULL with ENOMEM, or with EINVAL unless `alignment` is a power of two. */
DUSK_NODISCARD_API void *dusk_aligned_alloc(size_t alignment, size_t size) __attribute__((malloc));

/* Preserves errno.
 * Effects: none.
 * Errors: aborts on an invalid or collected pointer, and on two consecutive frees of one block. */
DUSK_API void dusk_free(void *block);

/* The number of usable bytes in `block`, or 0 for NULL. Effects: none. */
DUSK_API size_t dusk_usable_size(const void *block);

/* Flushes this thread's cache, releases every free page to the OS, and returns the bytes released.
 * Effects: none. */
DUSK_API size_t dusk_trim(void);

#endif
