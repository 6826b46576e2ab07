/* The transitions of span->state:
 *
 *   OWNED   -> FULL                by its owner, with no lock
 *   FULL    -> PARTIAL             by any thread, under the lock, once it is reusable
 *   PARTIAL -> OWNED               by its next owner, under the lock
 *   FULL or PARTIAL -> destroyed   by any thread, under the lock, once every block is free
 *
 * Invariant: no free block is lost. A freeing thread sets bits and then reads the state. An owner
 * sets FULL and then reads the bits. Both write with a full barrier, so one of them sees the
 * other's write, and calls update_span_state.
 *
 * Once its bits are set, a freeing thread holds nothing that keeps the span alive, and the
 * descriptor may be destroyed and reused. So what it reads afterwards only decides whether to call
 * update_span_state, which rereads everything under the lock. */
#include "alloc/malloc/mcentral.h"

#include "alloc/malloc/misuse.h"
#include "alloc/malloc/poison.h"
#include "alloc/malloc/shard.h"
#include "alloc/malloc/span_alloc.h"

struct mcentral {
    struct mspan *first, *last; /* under the shard's lock; first is also read without it */
};

static struct mcentral centrals[SHARD_COUNT * CLASS_COUNT] CACHE_ALIGNED;

static struct mcentral *get_central(size_t shard, unsigned size_class) {
    return &centrals[shard * CLASS_COUNT + size_class];
}

static size_t get_shard(const struct mcentral *central) {
    return (size_t)(central - centrals) / CLASS_COUNT;
}

/* FIFO order, so that a span has accumulated the most free blocks by the time it is acquired. */
static void append_span(struct mcentral *central, struct mspan *span) {
    span->next = nullptr;
    span->previous = central->last;
    AO_ptr_store(central->last ? &central->last->next : &central->first, span);
    central->last = span;
}

static void unlink_span(struct mcentral *central, struct mspan *span) {
    AO_ptr_store(span->previous ? &span->previous->next : &central->first, span->next);
    *(span->next ? &span->next->previous : &central->last) = span->previous;
}

/* Reusing a span costs two lock acquisitions, so an eighth of some word's blocks must be free. */
static bool is_word_reusable(uint64_t free, uint64_t mask) {
    return count_set_bits(free) * 8 >= count_set_bits(mask);
}

static bool has_reusable_word(const struct mspan *span) {
    size_t blocks = AO_short_load(&span->block_count);
    for (size_t first = 0; first < blocks; first += 64) {
        uint64_t free = AO_load(&span->free[first / 64]);
        if (free && is_word_reusable(free, low_bit_mask(min_size(blocks - first, 64))))
            return true;
    }
    return false;
}

/* Lists or destroys an unowned span, according to its bitmap. Safe on any descriptor at any time.
 * Returns whether the span was empty. */
static bool update_span_state(struct mspan *span) {
    struct mcentral *central = AO_ptr_load(&span->central);
    if (!central)
        return false;
    shard_lock(get_shard(central));
    /* While span->central is central, only a holder of this lock can destroy the span. */
    unsigned state = AO_ptr_load_acquire(&span->central) == central
                         ? AO_int_load_acquire(&span->state)
                         : SPAN_OWNED;
    bool is_empty = state != SPAN_OWNED && mspan_is_empty(span);
    if (is_empty) {
        if (state == SPAN_PARTIAL)
            unlink_span(central, span);
        AO_int_store(&span->state, SPAN_OWNED);
        AO_ptr_store(&span->central, nullptr);
    } else if (state == SPAN_FULL && has_reusable_word(span)) {
        append_span(central, span);
        AO_int_store(&span->state, SPAN_PARTIAL);
    }
    shard_unlock(get_shard(central));
    if (is_empty)
        mspan_destroy(span);
    return is_empty;
}

static struct mspan *pop_partial_span(struct mcentral *central) {
    if (!AO_ptr_load(&central->first))
        return nullptr;
    shard_lock(get_shard(central));
    struct mspan *span = central->first;
    if (span) {
        unlink_span(central, span);
        AO_int_store(&span->state, SPAN_OWNED);
    }
    shard_unlock(get_shard(central));
    return span;
}

struct mspan *mcentral_acquire(unsigned shard, unsigned size_class, unsigned acquired_span_count) {
    struct mcentral *local_central = get_central(shard, size_class);
    struct mspan *span = pop_partial_span(local_central);
    if (span)
        return span;
    /* The other shards' threads may be asleep or have exited. */
    FOR_EACH_BIT(other, shard == SHARD_INTERNAL ? 0 : shard_get_used_mask()) {
        span = pop_partial_span(get_central(other, size_class));
        if (span)
            return span;
    }
    return mspan_new_small(shard, size_class, acquired_span_count, local_central);
}

void mcentral_release(struct mspan *span) {
    AO_swap_full(&span->state, SPAN_FULL);
    if (has_reusable_word(span))
        update_span_state(span);
}

/* Returns whether that emptied the span. */
static bool free_in_word(struct mspan *span, size_t word, uint64_t bits) {
    uint64_t mask = mspan_get_word_mask(span, word);
    size_t block_size = span->block_size;
    uintptr_t base = span->start + word * 64 * block_size;
    if (UNLIKELY(span->poisoned)) {
        FOR_EACH_BIT(bit, bits) {
            poison_fill((void *)(base + bit * block_size), block_size);
        }
    }
    /* Fetch-and-add is one instruction, whereas fetch-and-or is a loop. They differ only in a
     * double free. */
    uint64_t old = mspan_add_bits(span, word, bits);
    if (UNLIKELY(old & bits))
        misuse_report_double_free((void *)(base + (size_t)__builtin_ctzl(old & bits) * block_size));
    unsigned state = AO_int_load(&span->state);
    return state != SPAN_OWNED &&
           (((old | bits) == mask && mspan_is_empty(span)) ||
            (state == SPAN_FULL && is_word_reusable(old | bits, mask))) &&
           update_span_state(span);
}

/* Finds and reports the invalid block of a batch that failed the tests in mcentral_free. */
[[noreturn]] static NOINLINE void report_invalid_block(void *const *blocks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        misuse_check_in_use("free", blocks[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (blocks[earlier] == blocks[i])
                misuse_report_double_free(blocks[i]);
    }
    misuse_report_bad_pointer("free", blocks[0]);
}

struct free_summary mcentral_free(void *const *blocks, size_t count) {
    struct free_summary summary = {0, false};
    const struct mspan *last = nullptr;
    for (size_t i = 0; i < count;) {
        struct mspan *span = mspan_find((uintptr_t)blocks[i]);
        if (UNLIKELY(!span || !span->reciprocal))
            misuse_report_double_free(blocks[i]);
        summary.spans += span != last;
        last = span;
        uint64_t reciprocal = span->reciprocal;
        size_t word = slot_compute_index((uintptr_t)blocks[i] - span->start, reciprocal) / 64;
        uintptr_t base = span->start + word * 64 * span->block_size;
        size_t extent =
            min_size(saturating_sub(span->block_count, word * 64), 64) * span->block_size;
        /* Gather the consecutive blocks that share this word. */
        size_t first = i;
        uint64_t bits = 0;
        uint64_t products = 0;
        for (size_t offset; i < count && (offset = (uintptr_t)blocks[i] - base) < extent; i++) {
            products |= offset * reciprocal;
            bits |= (uint64_t)1 << slot_compute_index(offset, reciprocal);
        }
        if (UNLIKELY(!bits || products & SLOT_REMAINDER_BITS ||
                     (i - first > 1 && count_set_bits(bits) != i - first)))
            report_invalid_block(&blocks[first], i - first);
        summary.has_emptied_span |= free_in_word(span, word, bits);
    }
    return summary;
}

static void check_central(struct mcentral *central, unsigned size_class) {
    shard_lock(get_shard(central));
    const struct mspan *previous = nullptr;
    for (const struct mspan *span = central->first; span; previous = span, span = span->next)
        CHECK(span->previous == previous && span->central == central &&
                  span->state == SPAN_PARTIAL &&
                  span->block_size == size_class_get_size(size_class) && has_reusable_word(span),
              "an mcentral lists a span that does not belong there");
    CHECK(central->last == previous, "an mcentral's last pointer is not the end of its list");
    shard_unlock(get_shard(central));
}

void mcentral_check(void) {
    FOR_EACH_BIT(shard, shard_get_used_mask() | 1U << SHARD_INTERNAL) {
        for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++)
            check_central(get_central(shard, size_class), size_class);
    }
}
