/* Spans of manual memory: a run of pages divided into blocks of one class, or one large block.
 *
 * A span's free blocks are a bitmap in its descriptor. No link is stored inside a block, so free
 * does not touch cold memory, a use after free cannot corrupt the allocator, and blocks are
 * allocated in address order whatever the order of their frees. Any thread sets bits, up to 64 in
 * one atomic operation. Only the span's owner clears them.
 *
 * Descriptors are never unmapped, and an unused one has a null central. */
#pragma once

#include "alloc/pages/heap_arena.h"
#include "alloc/pages/size_class.h"

enum { SPAN_WORDS = 16, SPAN_MAX_BLOCKS = SPAN_WORDS * 64 };

enum span_state {
    SPAN_OWNED,   /* an mcache allocates from it */
    SPAN_PARTIAL, /* on its mcentral's list */
    SPAN_FULL,    /* unowned and unlisted: too few of its blocks are free */
};

struct mspan {
    struct mspan *next, *previous; /* under the mcentral's lock */
    struct mcentral *central;      /* nullptr for a large block; cleared under its lock */
    volatile unsigned state;       /* see mcentral.c */

    /* Constant while any block is allocated. */
    uint8_t shard;
    uint8_t size_class; /* 0 for a large block */
    uint16_t block_count;
    bool internal; /* belongs to the internal heap */
    bool poisoned; /* its free blocks hold a pattern, for checks=1 */
    uintptr_t start;
    size_t size;
    size_t block_size;
    uint64_t reciprocal;

    struct sample_record
        *sample_records; /* nullptr until a block is sampled; see sample_record.h */

    AO_t free[SPAN_WORDS];
};

/* The span of the allocated block that starts at `address`. Always nullptr for an address outside
 * manual memory. */
static inline struct mspan *mspan_find(uintptr_t address) {
    struct heap_arena *arena = arena_find(address);
    return arena ? AO_ptr_load(&arena->spans[arena_get_page_index(address)]) : nullptr;
}

/* The same for any address inside a block. Its time is linear in the offset into a large one. */
const struct mspan *mspan_find_containing(uintptr_t address);

static inline size_t mspan_count_words(const struct mspan *span) {
    return ((size_t)span->block_count + 63) / 64;
}

/* The bits of one bitmap word that correspond to blocks. */
static inline uint64_t mspan_get_word_mask(const struct mspan *span, size_t word) {
    return low_bit_mask(min_size(span->block_count - word * 64, 64));
}

static inline bool mspan_is_free(const struct mspan *span, size_t block) {
    return AO_load(&span->free[block / 64]) >> block % 64 & 1;
}

bool mspan_is_empty(const struct mspan *span);

/* For the owner: moves up to max_count free blocks into blocks, in address order. */
size_t mspan_pop_blocks(struct mspan *span, void **blocks, size_t max_count);

#ifdef DUSK_CONTENTION_COUNTERS
/* The calling thread's atomic operations on free bitmaps. */
extern THREAD_LOCAL size_t mspan_atomic_count;
#endif

/* Adds to a word of free bits, with a full barrier, and returns the old word. */
static inline uint64_t mspan_add_bits(struct mspan *span, size_t word, uint64_t bits) {
#ifdef DUSK_CONTENTION_COUNTERS
    mspan_atomic_count++;
#endif
    return AO_fetch_and_add_full(&span->free[word], bits);
}

void mspan_check(const struct mspan *span);

/* Visits every span. Unless the world is stopped, a span may change or be destroyed during its
 * visit. */
void mspan_for_each(void (*visit)(const struct mspan *span));
