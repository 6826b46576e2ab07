/* A bin's capacity adapts to its use:
 *
 * - It starts closed, and doubles at each refill or overflow up to 32 KiB of blocks.
 * - Beyond that it grows only when a refill follows an overflow, and within a share of the heap.
 * - A thread that frees without refilling is draining, and may sleep next. After each
 *   trim_interval_bytes all its bins are emptied and halved, so that only the active ones stay
 *   large.
 * - Each cached block pins a span. So when a draining thread's scattered frees are emptying spans,
 *   the bin shrinks, down to a capacity of 0. */
#include "alloc/malloc/mcache.h"

#include <string.h>

#include "alloc/malloc/mcentral.h"
#include "alloc/malloc/misuse.h"
#include "alloc/malloc/poison.h"
#include "alloc/malloc/sample_record.h"
#include "alloc/malloc/shard.h"
#include "alloc/malloc/span_alloc.h"
#include "alloc/pages/class_maps.h"
#include "alloc/pages/mheap.h"
#include "base/metadata.h"
#include "base/options/options.h"

constexpr size_t BASE_BIN_BYTES = 32 * KIB;
constexpr size_t MAX_BIN_BYTES = 512 * KIB;
constexpr size_t INITIAL_TRIM_INTERVAL_BYTES = 512 * KIB;
constexpr size_t SHARED_EXTRA_BYTES = 4 * MIB;
constexpr size_t MAX_CACHED_LARGE_BYTES = 256 * KIB;
constexpr size_t MIN_EXTRA_BYTES = 256 * KIB;

enum {
    MIN_BIN_CAPACITY = 2,
    MAX_BIN_CAPACITY = 256,
    INITIAL_REFILL_CAPACITY = 16,
    INITIAL_BYPASS_COUNT = 2,
    BYPASS_COUNT = 64,
    BIN_PADDING_WORDS =
        CACHE_LINE_SIZE / WORD_SIZE, /* holds the sentinel, and staggers bins across cache sets */
    STORAGE_WORDS = 12800,
};

static void *const null_sentinel = nullptr;
#define CLOSED_BIN ((void **)&null_sentinel)

const struct mcache mcache_closed = {
    .top = {[0 ... CLASS_COUNT - 1] = CLOSED_BIN},
    .limit = {[0 ... CLASS_COUNT - 1] = CLOSED_BIN},
    .is_checked = true,
    .trim_interval_bytes = INITIAL_TRIM_INTERVAL_BYTES,
};

static struct metadata_pool mcache_pool = {sizeof(struct mcache) + STORAGE_WORDS * sizeof(void *),
                                           nullptr};
static AO_t mcache_count; /* atomic */

AO_t mcache_flush_epoch;

/* Every slow path calls this first, so that the slots are up to date. */
static void perform_deferred_store(struct mcache *cache) {
    *cache->deferred_slot = cache->deferred_block;
    cache->deferred_slot = &cache->deferred_block;
}

static void set_top(struct mcache *cache, unsigned size_class, void **top) {
    cache->top[size_class] = top;
    cache->head[size_class] = *top;
}

static bool needs_checks(bool internal) {
    return poison_is_enabled() || (sample_records_are_enabled() && !internal);
}

struct mcache *mcache_new(bool internal) {
    options_load();
    struct mcache *cache = metadata_pool_alloc(&mcache_pool);
    if (!cache)
        return nullptr;
    *cache = mcache_closed;
    cache->is_checked = needs_checks(internal);
    cache->deferred_slot = &cache->deferred_block;
    cache->internal = internal;
    cache->flush_epoch = AO_load(&mcache_flush_epoch);
    AO_fetch_and_add1(&mcache_count);
    return cache;
}

static size_t count_blocks(size_t bytes, unsigned size_class) {
    unsigned blocks = (unsigned)bytes / (unsigned)size_class_get_size(size_class);
    return min_size(max_size(blocks, MIN_BIN_CAPACITY), MAX_BIN_CAPACITY);
}

static size_t get_capacity(const struct mcache *cache, unsigned size_class) {
    void **bottom = cache->bins[size_class].bottom;
    return bottom ? (size_t)(bottom - cache->limit[size_class]) : 0;
}

size_t mcache_count_blocks(const struct mcache *cache, unsigned size_class) {
    uintptr_t bottom = (uintptr_t)AO_ptr_load(&cache->bins[size_class].bottom);
    size_t count = (bottom - (uintptr_t)AO_ptr_load(&cache->top[size_class])) / WORD_SIZE;
    return count <= MAX_BIN_CAPACITY ? count : 0;
}

static void set_capacity(struct mcache *cache, unsigned size_class, size_t capacity) {
    struct bin_state *bin = &cache->bins[size_class];
    if (!bin->bottom) {
        size_t max_capacity = count_blocks(MAX_BIN_BYTES, size_class);
        bin->bottom = cache->top[size_class] =
            &cache->storage[cache->used_storage_words + max_capacity];
        cache->used_storage_words += max_capacity + BIN_PADDING_WORDS;
        CHECK(cache->used_storage_words <= STORAGE_WORDS, "the bins outgrew their mcache");
        *bin->bottom = nullptr;
    }
    cache->limit[size_class] = bin->bottom - capacity;
}

static size_t get_extra_limit_bytes(void) {
    return MIN_EXTRA_BYTES +
           (SHARED_EXTRA_BYTES + mheap_get_manual_bytes() / 8) / AO_load(&mcache_count);
}

/* Returns whether it grew. */
static bool grow_bin(struct mcache *cache, unsigned size_class, size_t min_capacity,
                     bool is_thrashing) {
    size_t capacity = get_capacity(cache, size_class);
    if (capacity == MAX_BIN_CAPACITY)
        return false;
    size_t base_capacity = count_blocks(BASE_BIN_BYTES, size_class);
    size_t target_count = min_size(max_size(2 * capacity, min_capacity), base_capacity);
    if (capacity >= base_capacity) {
        if (!is_thrashing)
            return false;
        target_count = min_size(2 * capacity, count_blocks(MAX_BIN_BYTES, size_class));
        size_t extra =
            cache->extra_bytes + (target_count - capacity) * size_class_get_size(size_class);
        if (extra > get_extra_limit_bytes())
            return false;
        cache->extra_bytes = extra;
    }
    set_capacity(cache, size_class, target_count);
    return target_count > capacity;
}

static void release_owned_span(struct bin_state *bin) {
    struct mspan *span = bin->span;
    bin->span = nullptr;
    if (span)
        mcentral_release(span);
}

static struct free_summary empty_bin(struct mcache *cache, unsigned size_class) {
    void **top = cache->top[size_class];
    void **bottom = cache->bins[size_class].bottom;
    set_top(cache, size_class, bottom);
    return mcentral_free(top, (size_t)(bottom - top));
}

static void replace_large(struct mcache *cache, struct mspan *span) {
    struct mspan *old = cache->last_large;
    cache->last_large = span;
    if (old)
        mspan_destroy(old);
}

struct mspan *mcache_pop_large(struct mcache *cache, size_t size) {
    struct mspan *span = cache->last_large;
    if (!span || span->size - size > size / 4 || size > span->size)
        return nullptr;
    cache->last_large = nullptr;
    AO_store(&span->free[0], 0);
    return span;
}

void mcache_free_large(struct mcache *cache, struct mspan *span) {
    if (cache->is_checked || span->size > MAX_CACHED_LARGE_BYTES) {
        mspan_destroy(span);
        return;
    }
    AO_store(&span->free[0], 1);
    replace_large(cache, span);
}

void mcache_flush(struct mcache *cache) {
    perform_deferred_store(cache);
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        struct bin_state *bin = &cache->bins[size_class];
        if (bin->bottom)
            empty_bin(cache, size_class);
        release_owned_span(bin);
        cache->top[size_class] = cache->limit[size_class] = CLOSED_BIN;
        *bin = (struct bin_state){0};
    }
    replace_large(cache, nullptr);
    cache->used_storage_words = cache->extra_bytes = cache->drained_bytes = 0;
    cache->trim_interval_bytes = INITIAL_TRIM_INTERVAL_BYTES;
}

void mcache_destroy(struct mcache *cache) {
    mcache_flush(cache);
    AO_fetch_and_sub1(&mcache_count);
    metadata_pool_free(&mcache_pool, cache);
}

void mcache_flush_if_stale(struct mcache *cache) {
    bool is_checked = needs_checks(cache->internal);
    size_t flush_epoch = AO_load(&mcache_flush_epoch);
    if (UNLIKELY(is_checked != cache->is_checked || flush_epoch != cache->flush_epoch)) {
        cache->is_checked = is_checked;
        cache->flush_epoch = flush_epoch;
        mcache_flush(cache);
    }
}

/* Returns at least one block, unless memory is exhausted. */
static size_t pop_from_spans(struct mcache *cache, unsigned size_class, void **blocks,
                             size_t target_count) {
    struct bin_state *bin = &cache->bins[size_class];
    for (;;) {
        size_t count = bin->span ? mspan_pop_blocks(bin->span, blocks, target_count) : 0;
        if (count)
            return count;
        release_owned_span(bin);
        unsigned shard = cache->internal ? SHARD_INTERNAL : shard_get_current();
        bin->span = mcentral_acquire(shard, size_class, bin->acquired_span_count);
        bin->acquired_span_count += bin->acquired_span_count < UINT8_MAX;
        if (!bin->span)
            return 0;
    }
}

/* verify=1 scans allocated blocks, so no pause may see this one before it is zeroed. */
static void *alloc_checked(struct mcache *cache, unsigned size_class) {
    void *block = nullptr;
    lock_enter_rank(RANK_MCACHES);
    if (pop_from_spans(cache, size_class, &block, 1) && poison_should_zero_new_blocks())
        memset(block, 0, size_class_get_size(size_class));
    lock_leave_rank(RANK_MCACHES);
    return block;
}

static void refill_bin(struct mcache *cache, unsigned size_class) {
    struct bin_state *bin = &cache->bins[size_class];
    grow_bin(cache, size_class, INITIAL_REFILL_CAPACITY, bin->has_overflowed);
    bin->has_overflowed = false;
    /* The thread allocates again, so the last trim was premature. */
    if (cache->drained_bytes >= cache->trim_interval_bytes &&
        cache->trim_interval_bytes < min_size(get_extra_limit_bytes(), SHARED_EXTRA_BYTES))
        cache->trim_interval_bytes *= 2;
    cache->drained_bytes = 0;
    size_t target_count = get_capacity(cache, size_class) / 2;
    void **end = bin->bottom;
    size_t count = pop_from_spans(cache, size_class, end - target_count, target_count);
    if (count < target_count)
        memmove(end - count, end - target_count, count * sizeof *end);
    set_top(cache, size_class, end - count);
}

void *mcache_alloc(struct mcache *cache, unsigned size_class) {
    mcache_flush_if_stale(cache);
    if (UNLIKELY(cache->is_checked))
        return alloc_checked(cache, size_class);
    perform_deferred_store(cache);
    if (!cache->head[size_class])
        refill_bin(cache, size_class);
    return bin_pop(cache, size_class);
}

/* The bin is empty. */
static void shrink_bin(struct mcache *cache, unsigned size_class, size_t divisor) {
    size_t old = get_capacity(cache, size_class);
    size_t capacity = old / divisor < MIN_BIN_CAPACITY ? 0 : old / divisor;
    size_t extra_count =
        saturating_sub(old, max_size(capacity, count_blocks(BASE_BIN_BYTES, size_class)));
    cache->extra_bytes -= extra_count * size_class_get_size(size_class);
    set_capacity(cache, size_class, capacity);
    cache->bins[size_class].bypass_count = capacity ? 0 : BYPASS_COUNT;
}

static void trim_bins(struct mcache *cache) {
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        release_owned_span(&cache->bins[size_class]);
        if (get_capacity(cache, size_class)) {
            empty_bin(cache, size_class);
            shrink_bin(cache, size_class, 2);
        }
    }
}

static void handle_overflow(struct mcache *cache, unsigned size_class) {
    size_t capacity = get_capacity(cache, size_class);
    size_t trim_count = cache->drained_bytes / cache->trim_interval_bytes;
    cache->bins[size_class].has_overflowed = true;
    cache->drained_bytes += min_size(capacity * size_class_get_size(size_class), BASE_BIN_BYTES);
    if (trim_count) {
        struct free_summary freed = empty_bin(cache, size_class);
        if (freed.has_emptied_span && freed.spans > min_size(capacity / 4, 8) + 1)
            shrink_bin(cache, size_class, 4);
        else
            grow_bin(cache, size_class, MIN_BIN_CAPACITY, false);
    } else if (!grow_bin(cache, size_class, MIN_BIN_CAPACITY, false)) {
        /* Free the older half. */
        size_t half = capacity / 2;
        void **top = cache->top[size_class];
        mcentral_free(top + capacity - half, half);
        set_top(cache, size_class, memmove(top + half, top, (capacity - half) * sizeof *top));
    }
    if (cache->drained_bytes / cache->trim_interval_bytes > trim_count)
        trim_bins(cache);
}

/* For a closed bin: frees the block to its span and returns true, unless the bin is due to open. */
static bool try_bypass_bin(struct mcache *cache, unsigned size_class, void *block) {
    struct bin_state *bin = &cache->bins[size_class];
    /* A thread's first frees are often of blocks that another thread passed to it. They may share
     * cache lines with that thread's blocks, so this thread must not reuse them next. */
    if (!bin->bottom) {
        set_capacity(cache, size_class, 0);
        bin->bypass_count = INITIAL_BYPASS_COUNT;
    }
    if (!bin->bypass_count && !cache->is_checked)
        return false;
    bin->bypass_count--;
    if (mcentral_free(&block, 1).has_emptied_span &&
        cache->drained_bytes >= cache->trim_interval_bytes)
        bin->bypass_count = BYPASS_COUNT;
    return true;
}

void mcache_free(struct mcache *cache, unsigned size_class, void *block) {
    if (bin_push(cache, size_class, block))
        return;
    if (cache->head[size_class] == block)
        misuse_report_double_free(block);
    perform_deferred_store(cache);
    mcache_flush_if_stale(cache);
    if (get_capacity(cache, size_class)) {
        handle_overflow(cache, size_class);
    } else if (try_bypass_bin(cache, size_class, block)) {
        return;
    } else {
        /* The previous free bypassed the bin, so bin_push cannot detect a double free. */
        misuse_check_in_use("free", block);
        grow_bin(cache, size_class, MIN_BIN_CAPACITY, false);
    }
    if (!bin_push(cache, size_class, block))
        mcentral_free(&block, 1);
}

void mcache_check(struct mcache *cache) {
    if (cache != &mcache_closed)
        perform_deferred_store(cache);
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct bin_state *bin = &cache->bins[size_class];
        void **top = cache->top[size_class];
        CHECK(!bin->span || bin->span->state == SPAN_OWNED, "an mcache has lost its span");
        CHECK(bin->bottom ? top >= cache->limit[size_class] && top <= bin->bottom
                          : top == CLOSED_BIN,
              "a bin's top is outside the bin");
        CHECK(cache->head[size_class] == *top, "a bin's head is not its top block");
        for (; *top; top++) {
            const struct mspan *span = mspan_find((uintptr_t)*top);
            CHECK(span && span->size_class == size_class, "a bin holds a block of another class");
            size_t offset = (uintptr_t)*top - span->start;
            CHECK(offset % span->block_size == 0 && !mspan_is_free(span, offset / span->block_size),
                  "a bin holds a block that is free already, or a pointer into one");
        }
    }
}
