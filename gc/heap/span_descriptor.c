#include "gc/heap/span_descriptor.h"

#include <string.h>

#include "alloc/malloc/internal_heap.h"

/* A trim is attempted each time this many more descriptors are free. */
constexpr size_t TRIM_BATCH_SIZE = 128;

constexpr int READER_SHARD_BITS = 4;
constexpr int MAX_READER_POLLS = 64;

/* Under the lock. free_lists is indexed by the number of mark groups. */
static struct {
    struct lock lock;
    size_t free_count;
    struct gc_span *free_lists[MAX_SLOTS_PER_SPAN / MARK_GROUP_SLOTS + 1];
} cache CACHE_ALIGNED;

/* Atomic. Sharded by thread, so that concurrent readers rarely share a cache line. */
static struct {
    alignas(CACHE_LINE_SIZE) volatile unsigned count;
} reader_shards[1 << READER_SHARD_BITS];

static size_t count_mark_groups(size_t slot_count) {
    return (slot_count + MARK_GROUP_SLOTS - 1) / MARK_GROUP_SLOTS;
}

struct gc_span *span_descriptor_allocate(size_t slot_count) {
    size_t group_count = count_mark_groups(slot_count);
    size_t descriptor_bytes = sizeof(struct gc_span) + group_count * MARK_GROUP_SLOTS;
    struct gc_span *span = nullptr;
    if (AO_ptr_load(&cache.free_lists[group_count])) {
        lock_acquire(&cache.lock, RANK_SPAN_LISTS);
        if ((span = cache.free_lists[group_count])) {
            AO_ptr_store(&cache.free_lists[group_count], span->next);
            cache.free_count--;
        }
        lock_release(&cache.lock, RANK_SPAN_LISTS);
    }
    span = span ? memset(span, 0, descriptor_bytes) : internal_alloc(descriptor_bytes);
    if (span)
        span->slot_count = (uint32_t)slot_count;
    return span;
}

/* Every cached descriptor has left the address map. So a reader either increments its shard before
 * the poll of that shard, or cannot load any of them. Pairs with span_descriptor_begin_read. */
static bool have_earlier_readers_finished(void) {
    AO_nop_full();
    for (size_t shard = 0; shard < COUNT_OF(reader_shards); shard++)
        for (int poll_count = 0; AO_int_load_acquire(&reader_shards[shard].count); AO_spin_hint())
            if (++poll_count == MAX_READER_POLLS)
                return false;
    return true;
}

static void trim_locked(void) {
    if (!cache.free_count || !have_earlier_readers_finished())
        return;
    for (size_t i = 0; i < COUNT_OF(cache.free_lists); i++) {
        for (struct gc_span *span; (span = cache.free_lists[i]); internal_free(span))
            AO_ptr_store(&cache.free_lists[i], span->next);
    }
    cache.free_count = 0;
}

void span_descriptor_free(struct gc_span *span) {
    struct gc_span **free_list = &cache.free_lists[count_mark_groups(span->slot_count)];
    lock_acquire(&cache.lock, RANK_SPAN_LISTS);
    span->next = *free_list;
    AO_ptr_store(free_list, span);
    if (++cache.free_count % TRIM_BATCH_SIZE == 0)
        trim_locked();
    lock_release(&cache.lock, RANK_SPAN_LISTS);
}

void span_descriptor_trim(void) {
    lock_acquire(&cache.lock, RANK_SPAN_LISTS);
    trim_locked();
    lock_release(&cache.lock, RANK_SPAN_LISTS);
}

volatile unsigned *span_descriptor_begin_read(void) {
    /* A multiplicative hash of an address that is unique to the thread. */
    size_t shard = (uintptr_t)&thread_locks * 0x9e3779b97f4a7c15 >> (64 - READER_SHARD_BITS);
    AO_int_fetch_and_add1_full(&reader_shards[shard].count);
    return &reader_shards[shard].count;
}

void span_descriptor_end_read(volatile unsigned *reader_count) {
    AO_int_fetch_and_sub1_release(reader_count);
}

/* The child lacks the threads that were reading. */
void span_descriptor_around_fork(enum fork_step step) {
    for (size_t shard = 0; step == FORK_CHILD && shard < COUNT_OF(reader_shards); shard++)
        reader_shards[shard].count = 0;
    fork_hold_lock(&cache.lock, step);
}
