/* The sizes of the page heap's pages, chunks and arenas. */
#pragma once

#include "base/os.h"

constexpr int ADDRESS_BITS = DUSK_ADDRESS_BITS;

constexpr int PAGE_SHIFT = 13;
constexpr size_t PAGE_BYTES = (size_t)1 << PAGE_SHIFT;

constexpr int ARENA_SHIFT = 26;
constexpr size_t ARENA_BYTES = (size_t)1 << ARENA_SHIFT;
constexpr size_t ARENA_PAGES = ARENA_BYTES / PAGE_BYTES;
constexpr size_t ARENA_WORDS = ARENA_PAGES / 64; /* of a page bitmap */
constexpr size_t ARENA_SLOTS = (size_t)1 << (ADDRESS_BITS - ARENA_SHIFT);

/* A chunk is the part of an arena that one transparent huge page can back. */
constexpr size_t CHUNK_PAGES = OS_HUGE_PAGE_SIZE / PAGE_BYTES;
constexpr size_t ARENA_CHUNKS = ARENA_PAGES / CHUNK_PAGES;

/* Rounds up. */
static inline size_t count_pages(size_t size) {
    return (size + PAGE_BYTES - 1) / PAGE_BYTES;
}
