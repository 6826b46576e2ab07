/* The allocation sites of sampled malloc blocks, for heap_profile and leaks.
 *
 * While either is set, every bin is closed, so each call takes a slow path that reaches this
 * module. A span with a sample has a record for each block, which only the block's owner writes. */
#pragma once

#include "alloc/malloc/allocation_site.h"
#include "alloc/malloc/malloc_options.h"
#include "alloc/malloc/mspan.h"

struct sample_record {
    struct allocation_site *site; /* nullptr unless the block is a sample */
    size_t size;                  /* the requested size */
};

/* False in a static link that only calls malloc: the report is linked with the collector. */
extern bool sample_records_have_leak_report;

static inline bool sample_records_are_enabled(void) {
    return UNLIKELY(option_get(&option_heap_profile) | option_get(&option_leaks));
}

/* Counts a new block unless it is nullptr, with the stack above min_stack_address. Returns
 * block. */
void *sample_records_add(void *block, size_t size, uintptr_t min_stack_address);

/* Called before a block is freed or resized. Safe for any pointer. */
void sample_records_remove(const void *block);

/* Called when a span with records is destroyed. */
void sample_records_destroy(struct mspan *span);

/* Atomic. While it is set, sample_records_add and sample_records_remove wait, with their registers
 * spilled to the stack. It is for threads that the leak search cannot stop. */
extern AO_t sample_records_are_frozen;
