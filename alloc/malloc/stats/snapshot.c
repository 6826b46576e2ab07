#include "alloc/malloc/stats/snapshot.h"

#include "alloc/malloc/heap.h"
#include "alloc/malloc/span_cache.h"
#include "alloc/malloc/thread_cache.h"
#include "alloc/pages/mheap.h"
#include "base/metadata.h"

static_assert((int)DUSK_SIZE_CLASSES == (int)CLASS_COUNT, "the public count of classes is wrong");

/* mspan_for_each passes no context argument. */
static THREAD_LOCAL struct heap_snapshot *current_snapshot;

static void count_span(const struct mspan *shared_span) {
    /* A copy of a span that is being modified is inaccurate, but within bounds. */
    struct mspan span = *shared_span;
    if (span.internal)
        return;
    size_t free_blocks = 0;
    for (size_t word = 0; word < mspan_count_words(&span); word++)
        free_blocks += count_set_bits(span.free[word]);
    struct dusk_size_class_stats *counts = &current_snapshot->classes[span.size_class];
    /* A large block that is free is in a thread's cache. */
    if (!span.size_class && free_blocks) {
        current_snapshot->heap.cached += span.size;
        return;
    }
    counts->spans++;
    counts->span_bytes += span.size;
    counts->free += free_blocks;
    counts->allocated += saturating_sub(span.block_count, free_blocks);
}

static void read_page_heap(struct dusk_heap_stats *heap) {
    lock_acquire(&mheap_lock, RANK_MHEAP);
    heap->mapped = mheap_counts.mapped_bytes;
    heap->in_use = mheap_counts.in_use_bytes;
    heap->retained = mheap_counts.retained_bytes;
    heap->collected = mheap_counts.collected_bytes;
    heap->peak_in_use = mheap_counts.peak_bytes;
    lock_release(&mheap_lock, RANK_MHEAP);
    heap->released = heap->mapped - heap->in_use - heap->retained;
    heap->metadata = metadata_get_mapped_bytes();
}

void heap_snapshot_take(struct heap_snapshot *snapshot) {
    *snapshot = (struct heap_snapshot){0};
    size_t cached[CLASS_COUNT] = {0};
    current_snapshot = snapshot;
    mspan_for_each(count_span);
    thread_cache_count_blocks(cached);

    struct dusk_heap_stats *heap = &snapshot->heap;
    heap->allocated = snapshot->classes[0].span_bytes;
    heap->cached += span_cache_count_bytes();
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        struct dusk_size_class_stats *counts = &snapshot->classes[size_class];
        counts->size = size_class_get_size(size_class);
        counts->cached = min_size(cached[size_class], counts->allocated);
        counts->allocated -= counts->cached;
        heap->allocated += counts->allocated * counts->size;
        heap->cached += counts->cached * counts->size;
    }
    read_page_heap(heap);
    /* Other threads may have freed blocks since the walk. The parts must still sum to the total. */
    size_t manual = heap->in_use - heap->collected;
    heap->allocated = min_size(heap->allocated, manual);
    heap->cached = min_size(heap->cached, manual - heap->allocated);
    heap->unused = manual - heap->allocated - heap->cached;
}

void dusk_read_heap_stats_sized(struct dusk_heap_stats *stats, size_t size) {
    struct heap_snapshot snapshot;
    heap_snapshot_take(&snapshot);
    stats_copy_out(stats, size, &snapshot.heap, sizeof snapshot.heap);
}

void dusk_read_size_class_stats_sized(struct dusk_size_class_stats *classes, size_t count,
                                      size_t size) {
    struct heap_snapshot snapshot;
    heap_snapshot_take(&snapshot);
    for (size_t i = 0; i < count; i++)
        stats_copy_out((char *)classes + i * size, size, &snapshot.classes[i % CLASS_COUNT],
                       i < CLASS_COUNT ? sizeof snapshot.classes[0] : 0);
}

#ifdef DUSK_CONTENTION_COUNTERS
/* The calling thread's totals, for the contention benchmark. No public header declares it. */
__attribute__((visibility("default"))) void
dusk_read_thread_contention(uint64_t *heap_locks, uint64_t *cpu_locks, uint64_t *atomics);

void dusk_read_thread_contention(uint64_t *heap_locks, uint64_t *cpu_locks, uint64_t *atomics) {
    *heap_locks = *cpu_locks = 0;
    for (int rank = 0; rank < RANK_COUNT; rank++)
        *(rank == RANK_MCENTRAL ? cpu_locks : heap_locks) += thread_locks.acquire_counts[rank];
    *atomics = mspan_atomic_count;
}
#endif
