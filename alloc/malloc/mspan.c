#include "alloc/malloc/mspan.h"

#include "alloc/malloc/poison.h"
#include "base/fatal.h"

#ifdef DUSK_CONTENTION_COUNTERS
THREAD_LOCAL size_t mspan_atomic_count;
#endif

bool mspan_is_empty(const struct mspan *span) {
    /* Read once: a thread with a stale pointer may find the descriptor being reused. */
    size_t blocks = AO_short_load(&span->block_count);
    for (size_t first = 0; first < blocks; first += 64)
        if (AO_load_acquire(&span->free[first / 64]) != low_bit_mask(min_size(blocks - first, 64)))
            return false;
    return true;
}

size_t mspan_pop_blocks(struct mspan *span, void **blocks, size_t max_count) {
    size_t count = 0;
    size_t block_size = span->block_size;
    for (size_t word = 0; word < mspan_count_words(span) && count < max_count; word++) {
        /* Acquire: the freeing threads are done with these blocks. Pairs with mcentral_free. */
        uint64_t free_bits = AO_load_acquire(&span->free[word]);
        if (!free_bits)
            continue;
        uintptr_t base = span->start + word * 64 * block_size;
        uint64_t remaining_bits = free_bits;
        if (!~free_bits && max_count - count >= 64) {
            for (size_t bit = 0; bit < 64; bit++)
                blocks[count + bit] = (void *)(base + bit * block_size);
            count += 64;
            remaining_bits = 0;
        }
        for (; remaining_bits && count < max_count; remaining_bits &= remaining_bits - 1)
            blocks[count++] = (void *)(base + (size_t)__builtin_ctzl(remaining_bits) * block_size);
        mspan_add_bits(span, word, remaining_bits - free_bits);
    }
    for (size_t i = 0; span->poisoned && i < count; i++)
        poison_check(blocks[i], block_size);
    return count;
}

void mspan_check(const struct mspan *span) {
    CHECK(span->start % PAGE_BYTES == 0 && span->size % PAGE_BYTES == 0 && span->block_count &&
              span->block_count <= SPAN_MAX_BLOCKS,
          "a span has an invalid address, size or block count");
    if (!span->reciprocal)
        return;
    CHECK(span->block_count == span->size / span->block_size, "a span's blocks do not fill it");
    for (size_t word = 0; word < mspan_count_words(span); word++)
        CHECK(!(span->free[word] & ~mspan_get_word_mask(span, word)),
              "a span's free bitmap has a bit beyond its blocks");
    const struct heap_arena *arena = arena_find(span->start);
    size_t last = arena_get_page_index(span->start + span->size - 1);
    /* A stopped thread, or dusk-scavenger, may be in the middle of set_page_entries. */
    const struct mspan *entry = AO_ptr_load(&arena->spans[last]);
    unsigned size_class = AO_char_load(&arena->page_class[last]);
    CHECK((!entry || entry == span) && (!size_class || size_class == span->size_class),
          "a span's pages map to something else");
}

const struct mspan *mspan_find_containing(uintptr_t address) {
    uintptr_t page = address;
    for (const struct heap_arena *arena; (arena = arena_find(page)); page -= PAGE_BYTES) {
        if (arena->huge)
            page = arena->base;
        const struct mspan *span = AO_ptr_load_acquire(&arena->spans[arena_get_page_index(page)]);
        if (span)
            return address - span->start < span->size ? span : nullptr;
    }
    return nullptr;
}

void mspan_for_each(void (*visit)(const struct mspan *span)) {
    FOR_EACH_ARENA(arena) {
        for (size_t page = 0; page < (arena->huge ? 1 : ARENA_PAGES); page++) {
            const struct mspan *span = AO_ptr_load_acquire(&arena->spans[page]);
            if (span && span->start == arena->base + page * PAGE_BYTES)
                visit(span);
        }
    }
}
