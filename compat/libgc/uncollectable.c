#include "compat/libgc/uncollectable.h"
#include "gc/client/heap.h"

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/table.h"

static struct table blocks = TABLE_OF(uintptr_t);
volatile unsigned uncollectable_counts[1 << UNCOLLECTABLE_HASH_BITS];

size_t GC_non_gc_bytes;
GC_ACCESSORS(size_t, non_gc_bytes, GC_non_gc_bytes);

static void count_block(const void *block, int increment) {
    volatile unsigned *count = uncollectable_get_count(block);
    AO_int_store(count, *count + (unsigned)increment);
    GC_non_gc_bytes += client_find_slot(block).span->slot_size * (size_t)increment;
}

bool uncollectable_add(const void *block) {
    libgc_lock();
    bool is_added = table_add(&blocks, (uintptr_t)block);
    if (is_added)
        count_block(block, 1);
    libgc_unlock();
    return is_added;
}

static bool find_block(const void *block, bool should_remove) {
    if (!uncollectable_may_contain(block))
        return false;
    libgc_lock();
    void *entry = table_find(&blocks, (uintptr_t)block);
    if (entry && should_remove) {
        table_remove(&blocks, entry);
        count_block(block, -1);
    }
    libgc_unlock();
    return entry;
}

bool uncollectable_contains(const void *block) {
    return find_block(block, false);
}

void uncollectable_remove(const void *block) {
    find_block(block, true);
}

static bool report_key(void *entry, void *tracer) {
    dusk_trace_range(tracer, entry, WORD_SIZE);
    return true;
}

void uncollectable_report_roots(dusk_tracer *tracer) {
    table_filter(&blocks, report_key, tracer);
}
