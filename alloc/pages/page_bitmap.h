/* Bitmaps with a bit for each page of an arena. Adjacent free pages are adjacent bits, so runs
 * coalesce implicitly. */
#pragma once

#include "alloc/pages/heap_arena.h"

constexpr size_t NO_PAGE = ARENA_PAGES;

/* Sets or clears count bits, and returns how many of them changed. */
size_t bitmap_write(uint64_t *bits, size_t first, size_t count, bool value);

/* The first bit in [from, end) that has this value, or end. */
size_t bitmap_find_next(const uint64_t *bits, size_t from, size_t end, bool value);

/* One past the last bit in [from, end) that has this value, or from. */
size_t bitmap_find_previous(const uint64_t *bits, size_t from, size_t end, bool value);

/* The start of the first run of count set bits from word from_word on, or NO_PAGE. */
size_t bitmap_find_run(const uint64_t *bits, size_t from_word, size_t count);

static inline bool bitmap_is_uniform(const uint64_t *bits, size_t first, size_t count, bool value) {
    return bitmap_find_next(bits, first, first + count, !value) == first + count;
}
