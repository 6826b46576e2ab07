/* Annotations for AddressSanitizer, ThreadSanitizer and Valgrind. They are detected at run time, so
 * one build serves programs with or without them, and dusk's own code is never instrumented by the
 * first two. Each function is a no-op if its sanitizer is absent. */
#pragma once

#include "base/common.h"

/* Declares a sanitizer's function, whose address is nullptr if the sanitizer is absent. */
#define SANITIZER_FUNCTION(name) __asm__(#name) __attribute__((weak))

/* Whether ASan, TSan or Valgrind's Memcheck is present. */
extern bool sanitizer_is_active HIDDEN_SYMBOL;

bool sanitizer_has_asan(void);
bool sanitizer_has_tsan(void);
bool sanitizer_has_valgrind(void);

/* Clang links a sanitizer into the program, and then this is true for the program's code too. */
bool sanitizer_contains_code(uintptr_t address);

/* LeakSanitizer roots: internal memory that may hold the only pointer to a malloc block. */
void sanitizer_add_roots(uintptr_t start, size_t size);
void sanitizer_remove_roots(uintptr_t start, size_t size);

void sanitizer_add_stack(uintptr_t start, size_t size);

/* An access to poisoned memory is reported as an error. */
void sanitizer_poison(uintptr_t start, size_t size);
void sanitizer_unpoison_slow(uintptr_t start, size_t size);

static inline void sanitizer_unpoison(uintptr_t start, size_t size) {
    if (UNLIKELY(sanitizer_is_active))
        sanitizer_unpoison_slow(start, size);
}

/* For words that the collector is about to test, and that may be uninitialized. */
void sanitizer_mark_defined_slow(uintptr_t start, size_t size);

static inline void sanitizer_mark_defined(uintptr_t start, size_t size) {
    if (UNLIKELY(sanitizer_is_active))
        sanitizer_mark_defined_slow(start, size);
}

/* Suppresses reports while the collector reads the program's memory: those reads may race with
 * stores, and may be of uninitialized bytes. Pairs nest. */
void sanitizer_adjust_ignore_depth(int delta);

static inline void sanitizer_ignore_begin(void) {
    if (UNLIKELY(sanitizer_is_active))
        sanitizer_adjust_ignore_depth(1);
}

static inline void sanitizer_ignore_end(void) {
    if (UNLIKELY(sanitizer_is_active))
        sanitizer_adjust_ignore_depth(-1);
}

void sanitizer_acquire_slow(const volatile void *address);
void sanitizer_release_slow(const volatile void *address);

/* A release of an address happens before each later acquire of it. */
static inline void sanitizer_acquire(const volatile void *address) {
    if (UNLIKELY(sanitizer_is_active))
        sanitizer_acquire_slow(address);
}

static inline void sanitizer_release(const volatile void *address) {
    if (UNLIKELY(sanitizer_is_active))
        sanitizer_release_slow(address);
}

/* Binds dusk's own calls of memcpy and similar functions to libc. ThreadSanitizer would otherwise
 * see those, but not the locks that order them. Only for the shared library, and only once. */
void sanitizer_bypass_interceptors(void);
