#include "alloc/malloc/heap.h"

#include <string.h>

#include "alloc/malloc/decay.h"
#include "alloc/malloc/internal_heap.h"
#include "alloc/malloc/mcentral.h"
#include "alloc/malloc/shard.h"
#include "alloc/malloc/span_cache.h"
#include "alloc/malloc/thread_cache.h"
#include "alloc/pages/mheap.h"
#include "alloc/pages/scavenger.h"

void heap_check(void) {
    mcache_check(mcache_current);
    internal_heap_check();
    mcentral_check();
    span_cache_check();
    mspan_for_each(mspan_check);
    mheap_check();
}

void stats_copy_out(void *destination, size_t destination_size, const void *source,
                    size_t source_size) {
    memset(destination, 0, destination_size);
    memcpy(destination, source, min_size(destination_size, source_size));
}

static void handle_fork_step(enum fork_step step) {
    decay_handle_fork(step);
    internal_heap_handle_fork(step);
    thread_cache_handle_fork(step);
    shard_handle_fork(step);
    scavenger_handle_fork(step);
    fork_hold_lock(&mheap_lock, step);
}

EARLY_CONSTRUCTOR static void register_fork_handler(void) {
    fork_set_handler(FORK_ALLOC, handle_fork_step);
}
