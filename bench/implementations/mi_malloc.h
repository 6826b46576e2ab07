/* A mimalloc that does not define malloc. Calls bind to its own names, which stay undefined until
 * the library is preloaded, so that it need not be there at build time. */
#pragma once

#include <stdlib.h>

void *mi_malloc(size_t size) __attribute__((weak));
void *mi_calloc(size_t count, size_t size) __attribute__((weak));
void *mi_realloc(void *block, size_t size) __attribute__((weak));
void *mi_aligned_alloc(size_t alignment, size_t size) __attribute__((weak));
void mi_free(void *block) __attribute__((weak));

#ifdef __cplusplus
/* NOLINTBEGIN(misc-definitions-in-headers): a program has one C++ file. */
extern "C++" {
void *mi_new(size_t size) __asm__("mi_new") __attribute__((weak));

void *operator new(size_t size) {
    return mi_new(size);
}

void operator delete(void *block) noexcept {
    mi_free(block);
}

void operator delete(void *block, size_t /* size */) noexcept {
    mi_free(block);
}
}
/* NOLINTEND(misc-definitions-in-headers) */
#endif

#define malloc mi_malloc
#define calloc mi_calloc
#define realloc mi_realloc
#define aligned_alloc mi_aligned_alloc
#define free mi_free

#include "bench/implementations/malloc.h"
