#include "alloc/malloc/span_cache.h"

#include "alloc/malloc/shard.h"
#include "alloc/pages/scavenger.h"
#include "base/metadata.h"

constexpr size_t MAX_CACHED_SPAN_BYTES = 4 * MIB;
constexpr size_t BASE_BUDGET_BYTES = 4 * MIB;

/* A list for each count of pages up to 16, and then eight to each doubling. */
enum { EXACT_PAGES = 16, LIST_COUNT = 57, SEARCHED_LIST_COUNT = 4, FREES_PER_LOCK = 32 };

/* Under the shard's lock. bytes is also read without it. */
struct span_cache {
    uint64_t nonempty_lists; /* a bit for each list */
    AO_t bytes;
    size_t budget_bytes;
    unsigned eviction_cursor; /* the list that was last evicted from */
    struct mspan *lists[LIST_COUNT];
} CACHE_ALIGNED;

static struct span_cache caches[SHARD_COUNT];
static struct mspan *unused_descriptors; /* under mheap_lock */

static unsigned get_step_shift(size_t pages) {
    return pages < EXACT_PAGES ? 0 : 60 - (unsigned)__builtin_clzl(pages);
}

/* The last list whose spans may be this small. */
static unsigned get_list_index(size_t size) {
    size_t pages = size / PAGE_BYTES;
    return get_step_shift(pages) * 8 + (unsigned)(pages >> get_step_shift(pages));
}

static size_t round_to_list_size(size_t size) {
    return align_up(size, PAGE_BYTES << get_step_shift(size / PAGE_BYTES));
}

static struct mspan *pop_span(struct span_cache *cache, unsigned list) {
    struct mspan *span = cache->lists[list];
    cache->lists[list] = span->next;
    cache->nonempty_lists ^= (uint64_t)!span->next << list;
    AO_store(&cache->bytes, cache->bytes - span->size);
    return span;
}

/* Evicts from the lists round-robin until at most budget_bytes remain. Returns a list of the
 * spans. */
static struct mspan *evict_spans(struct span_cache *cache, size_t budget_bytes) {
    struct mspan *evicted = nullptr;
    while (cache->bytes > budget_bytes) {
        uint64_t later_lists = cache->nonempty_lists & ~low_bit_mask(cache->eviction_cursor + 1);
        cache->eviction_cursor =
            (unsigned)__builtin_ctzl(later_lists ? later_lists : cache->nonempty_lists);
        struct mspan *span = pop_span(cache, cache->eviction_cursor);
        span->next = evicted;
        evicted = span;
    }
    return evicted;
}

static void free_descriptor(struct mspan *span) {
    span->next = unused_descriptors;
    unused_descriptors = span;
}

static void free_to_page_heap(struct mspan *spans) {
    while (spans) {
        lock_acquire(&mheap_lock, RANK_MHEAP);
        for (int i = 0; i < FREES_PER_LOCK && spans; i++) {
            struct mspan *span = spans;
            spans = span->next;
            mheap_free_locked(span->start, span->size, span->internal ? PAGES_COLLECTED : 0);
            free_descriptor(span);
        }
        lock_release(&mheap_lock, RANK_MHEAP);
    }
}

static struct mspan *alloc_from_page_heap(size_t size, size_t alignment, unsigned use,
                                          struct page_run *run) {
    lock_acquire(&mheap_lock, RANK_MHEAP);
    struct mspan *span = unused_descriptors;
    if (span)
        unused_descriptors = span->next;
    else
        span = metadata_alloc(sizeof *span);
    if (span && !mheap_alloc_locked(size, alignment, use, run)) {
        free_descriptor(span);
        span = nullptr;
    }
    lock_release(&mheap_lock, RANK_MHEAP);
    return span;
}

static void shrink_cache(size_t shard, size_t max_bytes, bool lowers_budget) {
    struct span_cache *cache = &caches[shard];
    shard_lock(shard);
    struct mspan *evicted = evict_spans(cache, max_bytes);
    if (lowers_budget)
        cache->budget_bytes = min_size(cache->budget_bytes, max_bytes);
    shard_unlock(shard);
    free_to_page_heap(evicted);
}

static size_t get_budget_limit(void) {
    size_t share = mheap_get_manual_bytes() / 8 / count_set_bits(shard_get_used_mask());
    return min_size(BASE_BUDGET_BYTES + share, mheap_get_headroom_bytes() / 4);
}

static struct mspan *pop_cached_span(unsigned shard, size_t size, unsigned use) {
    struct span_cache *cache = &caches[shard];
    unsigned list = get_list_index(size);
    shard_lock(shard);
    uint64_t fitting_lists =
        cache->nonempty_lists >> list & low_bit_mask(use & PAGES_DENSE ? 1 : SEARCHED_LIST_COUNT);
    struct mspan *span =
        fitting_lists ? pop_span(cache, list + (unsigned)__builtin_ctzl(fitting_lists)) : nullptr;
    if (!span)
        cache->budget_bytes = min_size(cache->budget_bytes + size, get_budget_limit());
    shard_unlock(shard);
    return span;
}

struct mspan *span_cache_get(unsigned shard, size_t size, size_t alignment, unsigned use,
                             struct page_run *run) {
    bool is_cacheable =
        size <= MAX_CACHED_SPAN_BYTES && alignment <= PAGE_BYTES && shard != SHARD_INTERNAL;
    size = is_cacheable ? round_to_list_size(size) : size;
    struct mspan *span = is_cacheable ? pop_cached_span(shard, size, use) : nullptr;
    if (span) {
        *run = (struct page_run){span->start, 0, span->size};
        return span;
    }
    if (AO_load(&caches[shard].bytes)) {
        span = alloc_from_page_heap(size, alignment, use | PAGES_ONLY_DIRTY, run);
        if (!span)
            shrink_cache(shard, 0, false);
    }
    if (!span)
        span = alloc_from_page_heap(size, alignment, use, run);
    if (!span)
        return nullptr;
    span->start = run->start;
    span->size = size;
    span->shard = (uint8_t)shard;
    span->internal = shard == SHARD_INTERNAL;
    if (!span->internal)
        scavenger_after_change();
    return span;
}

/* Returns the evicted spans, which may be span itself. */
static struct mspan *insert_span(struct mspan *span) {
    size_t shard = span->shard;
    struct span_cache *cache = &caches[shard];
    struct mspan *evicted = span;
    shard_lock(shard);
    if (cache->bytes + span->size > cache->budget_bytes)
        cache->budget_bytes = min_size(cache->budget_bytes, get_budget_limit());
    if (span->size <= cache->budget_bytes) {
        evicted = evict_spans(cache, cache->budget_bytes - span->size);
        unsigned list = get_list_index(span->size);
        span->next = cache->lists[list];
        cache->lists[list] = span;
        cache->nonempty_lists |= (uint64_t)1 << list;
        AO_store(&cache->bytes, cache->bytes + span->size);
    }
    shard_unlock(shard);
    return evicted;
}

/* The limit falls with the heap's size, and a span that bypasses the caches evicts nothing. */
static void enforce_budget_limit(void) {
    FOR_EACH_BIT(shard, shard_get_used_mask()) {
        if (AO_load(&caches[shard].bytes) > BASE_BUDGET_BYTES)
            shrink_cache(shard, get_budget_limit(), true);
    }
}

void span_cache_put(struct mspan *span) {
    bool internal = span->internal;
    bool bypasses_cache = span->size > MAX_CACHED_SPAN_BYTES || internal;
    span->next = nullptr;
    struct mspan *evicted = bypasses_cache ? span : insert_span(span);
    free_to_page_heap(evicted);
    if (bypasses_cache && !internal)
        enforce_budget_limit();
    if (evicted && !internal)
        scavenger_after_change();
}

void span_cache_drain_all(void) {
    FOR_EACH_BIT(shard, shard_get_used_mask()) {
        shrink_cache(shard, 0, true);
    }
}

size_t span_cache_count_bytes(void) {
    size_t bytes = 0;
    FOR_EACH_BIT(shard, shard_get_used_mask()) {
        bytes += AO_load(&caches[shard].bytes);
    }
    return bytes;
}

static void check_cache(const struct span_cache *cache) {
    size_t bytes = 0;
    for (unsigned list = 0; list < LIST_COUNT; list++) {
        CHECK(!cache->lists[list] == !(cache->nonempty_lists >> list & 1),
              "a span cache has a wrong nonempty_lists bit");
        for (const struct mspan *span = cache->lists[list]; span; span = span->next) {
            CHECK(get_list_index(span->size) == list && !mspan_find(span->start),
                  "a span cache holds a span that does not belong there");
            bytes += span->size;
        }
    }
    CHECK(bytes == cache->bytes, "a span cache's bytes differ from the sum of its spans");
}

void span_cache_check(void) {
    FOR_EACH_BIT(shard, shard_get_used_mask()) {
        shard_lock(shard);
        check_cache(&caches[shard]);
        shard_unlock(shard);
    }
}
