#include "alloc/malloc/span_alloc.h"

#include <string.h>

#include "alloc/malloc/poison.h"
#include "alloc/malloc/sample_record.h"
#include "alloc/malloc/shard.h"
#include "alloc/malloc/span_cache.h"
#include "alloc/pages/scavenger.h"
#include "base/os.h"

/* From this size, mincore is cheaper than writing zeroes to pages that may not be resident. */
constexpr size_t MINCORE_THRESHOLD_BYTES = MIB;

/* A rarely used class gets small spans. A frequently used one amortizes the cost of a span over
 * many blocks, up to a limit, because one allocated block pins the whole span. */
static size_t choose_span_size(size_t block_size, unsigned acquired_span_count) {
    size_t max_bytes = min_size(max_size(64 * KIB, 4 * block_size), SPAN_MAX_BLOCKS * block_size);
    size_t size = min_size(PAGE_BYTES << min_size(acquired_span_count / 2, 4), max_bytes);
    size = align_up(max_size(size, block_size), PAGE_BYTES);
    while ((unsigned)size % (unsigned)block_size > size / 16)
        size += PAGE_BYTES;
    return size;
}

/* A thread that frees into the span got its block from the owner, after these stores. The release
 * pairs with mspan_for_each. */
static void set_page_entries(const struct mspan *span, struct mspan *entry) {
    struct heap_arena *arena = arena_find(span->start);
    size_t first = arena_get_page_index(span->start);
    size_t pages = span->size_class ? span->size / PAGE_BYTES : 1;
    /* Internal blocks have no entry in page_class, so that free rejects them. */
    if (span->size_class && !span->internal)
        memset(&arena->page_class[first], entry ? span->size_class : 0, pages);
    for (size_t page = first; page < first + pages; page++)
        AO_ptr_store_release(&arena->spans[page], entry);
}

static unsigned get_page_use(unsigned shard) {
    return shard == SHARD_INTERNAL ? PAGES_COLLECTED : 0;
}

struct mspan *mspan_new_small(unsigned shard, unsigned size_class, unsigned acquired_span_count,
                              struct mcentral *central) {
    size_t block_size = size_class_get_size(size_class);
    struct page_run run;
    struct mspan *span = span_cache_get(shard, choose_span_size(block_size, acquired_span_count),
                                        PAGE_BYTES, PAGES_DENSE | get_page_use(shard), &run);
    if (!span)
        return nullptr;
    span->size_class = (uint8_t)size_class;
    span->block_size = block_size;
    span->block_count = (uint16_t)(span->size / block_size);
    span->reciprocal = slot_compute_reciprocal(block_size);
    span->poisoned = poison_is_enabled();
    if (span->poisoned)
        poison_fill((void *)span->start, span->size);
    for (size_t word = 0; word < mspan_count_words(span); word++)
        AO_store(&span->free[word], mspan_get_word_mask(span, word));
    /* Release: a thread with a stale pointer to the descriptor that sees this sees the fields
     * too. */
    AO_ptr_store_release(&span->central, central);
    set_page_entries(span, span);
    return span;
}

/* Pages that the previous owner left untouched stay nonresident. */
static void zero_range(uintptr_t start, size_t size) {
    uintptr_t end = start + size;
    if (size >= MINCORE_THRESHOLD_BYTES && !os_is_mostly_resident(start, size)) {
        uintptr_t release_start = align_up(start, os_get_page_size());
        uintptr_t release_end = align_down(end, os_get_page_size());
        if (os_release_pages((void *)release_start, release_end - release_start)) {
            memset((void *)release_end, 0, end - release_end);
            end = release_start;
        }
    }
    memset((void *)start, 0, end - start);
}

struct mspan *mspan_new_large(size_t size, size_t alignment, bool zeroed, bool internal) {
    if (size > PTRDIFF_MAX)
        return nullptr;
    unsigned shard = internal ? SHARD_INTERNAL : shard_get_current();
    struct page_run run;
    struct mspan *span = span_cache_get(shard, align_up(max_size(size, 1), PAGE_BYTES), alignment,
                                        get_page_use(shard) | (zeroed ? PAGES_SPARSE : 0), &run);
    if (!span)
        return nullptr;
    /* The caller is about to write here, and will miss the TLB as well as the cache. */
    __builtin_prefetch((void *)run.start, 1);
    size_t zeroed_bytes = internal || poison_should_zero_new_blocks() ? span->size
                          : zeroed                                    ? size
                                                                      : 0;
    if (zeroed_bytes > run.dirty_start_offset)
        zero_range(run.start + run.dirty_start_offset,
                   min_size(run.dirty_end_offset, zeroed_bytes) - run.dirty_start_offset);
    span->size_class = 0;
    span->block_size = span->size;
    span->block_count = 1;
    span->reciprocal = 0;
    span->poisoned = false;
    AO_store(&span->free[0], 0);
    set_page_entries(span, span);
    return span;
}

void mspan_destroy(struct mspan *span) {
    for (size_t block = 0; span->poisoned && block < span->block_count; block++)
        poison_check((void *)(span->start + block * span->block_size), span->block_size);
    if (UNLIKELY(span->sample_records))
        sample_records_destroy(span);
    set_page_entries(span, nullptr);
    span_cache_put(span);
}

bool mspan_resize(struct mspan *span, size_t size) {
    size = align_up(size, PAGE_BYTES);
    /* A pause must not see span->size differ from the allocated pages, or stale bytes in the new
     * part. */
    lock_enter_rank(RANK_MCACHES);
    uintptr_t start = mheap_resize(span->start, span->size, size);
    if (start) {
        if (size > span->size && poison_should_zero_new_blocks())
            zero_range(start + span->size, size - span->size);
        span->start = start;
        span->size = span->block_size = size;
    }
    lock_leave_rank(RANK_MCACHES);
    scavenger_after_change();
    return start;
}
