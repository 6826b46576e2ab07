/* Units, attributes and integer helpers that every layer uses. */
#pragma once

#include <dusk/internal/cpu.h>

constexpr size_t KIB = (size_t)1 << 10;
constexpr size_t MIB = (size_t)1 << 20;
constexpr size_t GIB = (size_t)1 << 30;
constexpr size_t WORD_SIZE = sizeof(uintptr_t);
enum { CACHE_LINE_SIZE = 64 }; /* GCC rejects a constexpr object in an aligned attribute */

/* Durations are in nanoseconds. */
constexpr uint64_t MICROSECOND = 1000;
constexpr uint64_t MILLISECOND = 1000 * MICROSECOND;
constexpr uint64_t SECOND = 1000 * MILLISECOND;

#define LIKELY DUSK_LIKELY
#define UNLIKELY DUSK_UNLIKELY
#define NOINLINE __attribute__((noinline))
#define CACHE_ALIGNED __attribute__((aligned(CACHE_LINE_SIZE)))
#define THREAD_LOCAL __thread DUSK_TLS_MODEL_
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* For an extern variable that fast paths read: it is addressed directly, not through the GOT. */
#define HIDDEN_SYMBOL __attribute__((visibility("hidden")))

/* For an internal symbol that dusk's other shared libraries use: exported under a reserved name. */
#define PRIVATE_EXPORT(name) __asm__("dusk_private_" #name) __attribute__((visibility("default")))

/* For constructors that must run before the program's. */
#define EARLY_CONSTRUCTOR __attribute__((constructor(101)))

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

/* a - b, or 0 if b is greater. */
static inline size_t saturating_sub(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

static inline uintptr_t align_down(uintptr_t value, size_t alignment) {
    return value & ~(uintptr_t)(alignment - 1);
}

static inline uintptr_t align_up(uintptr_t value, size_t alignment) {
    return align_down(value + alignment - 1, alignment);
}

static inline bool is_power_of_two(size_t value) {
    return value && !(value & (value - 1));
}

/* A mask of the lowest bit_count bits, for a bit_count of 1 to 64. */
static inline uint64_t low_bit_mask(size_t bit_count) {
    return UINT64_MAX >> ((64 - bit_count) & 63);
}

/* __builtin_stdc_count_ones compiles to a library call on baseline x86-64. */
static inline size_t count_set_bits(uint64_t bits) {
    bits -= (bits >> 1) & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
    return (((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56;
}
