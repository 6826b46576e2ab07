#include "gc/heap/chunk.h"

static const struct chunk_hooks *chunk_hooks; /* written in a pause */

#define FOR_EACH_CHUNK(chunk_start, pages)                                   \
    for (uintptr_t chunk_start = align_down((pages).low, OS_HUGE_PAGE_SIZE); \
         (chunk_start) < (pages).high; (chunk_start) += OS_HUGE_PAGE_SIZE)

void chunk_add_conservative_spans(struct range pages, int delta) {
    FOR_EACH_CHUNK(chunk_start, pages) {
        AO_int_fetch_and_add_full(&chunk_lookup(chunk_start)->conservative_span_count,
                                  (unsigned)delta);
    }
}

void chunk_set_hooks(const struct chunk_hooks *hooks) {
    chunk_hooks = hooks;
}

void chunk_prepare_allocation(struct range pages) {
    FOR_EACH_CHUNK(chunk_start, pages) {
        if (UNLIKELY(AO_int_load(&chunk_lookup(chunk_start)->is_protected)))
            chunk_hooks->unprotect(
                (struct range){max_size(chunk_start, pages.low),
                               min_size(chunk_start + OS_HUGE_PAGE_SIZE, pages.high)});
    }
}
