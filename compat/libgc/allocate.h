/* Allocation. A function that returns a block calls the client's GC_oom_fn if memory is exhausted.
 */
#pragma once

#include "compat/libgc/abi.h"
#include "gc/heap/span.h"

/* While it is set, a block is one byte longer than requested. */
DUSK_API int GC_all_interior_pointers;

/* At least 1. SIZE_MAX stays SIZE_MAX, which fails anyway. */
static inline size_t allocate_pad_size(size_t size) {
    return size + (size != SIZE_MAX && (GC_all_interior_pointers || !size));
}

/* The start of each slow path: starts the library, applies settings and runs finalizers. */
void allocate_prepare(void);

/* `kind` is KIND_CONSERVATIVE or KIND_ATOMIC. */
void *allocate_block(enum span_kind kind, size_t size);
void *allocate_uncollectable(enum span_kind kind, size_t size);

/* Sets *list to blocks of `bytes` bytes, linked through their first words, or to NULL. */
void allocate_list(enum span_kind kind, size_t bytes, void **list);

/* See descriptors.h. */
void *allocate_described(struct dusk_type *type, size_t size, uintptr_t description);

/* `kind` is one of libgc's kinds. */
DUSK_API void *GC_generic_malloc(size_t size, int kind);
DUSK_API void GC_free(void *block);
DUSK_API void *GC_realloc(void *block, size_t size);

/* Makes a new block of `size` bytes uncollectable. `block` may be NULL. */
void *allocate_pin(void *block, size_t size);

/* Fills and returns `copy`, or sets errno if it is NULL. */
char *allocate_copy_text(char *copy, const char *text, size_t length);
