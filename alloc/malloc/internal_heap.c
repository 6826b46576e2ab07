#include "alloc/malloc/internal_heap.h"

#include <string.h>

#include "alloc/malloc/mcache.h"
#include "alloc/malloc/span_alloc.h"

static struct lock lock;
static struct mcache *cache; /* under the lock */

void *internal_alloc(size_t size) {
    if (size > MAX_SMALL_BYTES) {
        struct mspan *span = mspan_new_large(size, PAGE_BYTES, true, true);
        return span ? (void *)span->start : nullptr;
    }
    lock_acquire(&lock, RANK_INTERNAL_HEAP);
    if (!cache)
        cache = mcache_new(true);
    void *block = cache ? mcache_alloc(cache, size_class_find_for_malloc(size)) : nullptr;
    lock_release(&lock, RANK_INTERNAL_HEAP);
    return block ? memset(block, 0, size) : nullptr;
}

void internal_free(void *block) {
    if (!block)
        return;
    struct mspan *span = mspan_find((uintptr_t)block);
    if (span->size_class) {
        lock_acquire(&lock, RANK_INTERNAL_HEAP);
        mcache_free(cache, span->size_class, block);
        lock_release(&lock, RANK_INTERNAL_HEAP);
    } else {
        mspan_destroy(span);
    }
}

void internal_heap_check(void) {
    lock_acquire(&lock, RANK_INTERNAL_HEAP);
    if (cache)
        mcache_check(cache);
    lock_release(&lock, RANK_INTERNAL_HEAP);
}

void internal_heap_handle_fork(enum fork_step step) {
    fork_hold_lock(&lock, step);
}
