#include "base/metadata.h"

#include "base/fork.h"
#include "base/os.h"
#include "base/sanitizers.h"

constexpr size_t SLAB_BYTES = 512 * KIB;
constexpr size_t RESERVE_BYTES = 192 * KIB;

static struct lock lock;
/* Under the lock. The reserve is part of the first slab, and is not resident until it is used. */
static struct region {
    char *cursor;
    size_t remaining_bytes;
} slab, reserve;
static AO_t mapped_bytes; /* atomic */

/* The header, in the first cache line of each mapping. The list is atomic, and only grows at its
 * head. */
static struct mapping {
    struct mapping *next;
    size_t size;
} *mappings;

/* Returns the memory after the header. */
static void *map_with_header(size_t size) {
    struct mapping *mapping = os_map(size);
    if (!mapping)
        return nullptr;
    os_advise_huge_pages(mapping, size, false);
    sanitizer_add_roots((uintptr_t)mapping, size);
    AO_fetch_and_add(&mapped_bytes, size);
    mapping->size = size;
    do
        mapping->next = AO_ptr_load(&mappings);
    while (!AO_compare_and_swap_full((AO_t *)&mappings, (AO_t)mapping->next, (AO_t)mapping));
    return (char *)mapping + CACHE_LINE_SIZE;
}

static void *take_record(struct region *region, size_t size) {
    if (size > region->remaining_bytes)
        return nullptr;
    region->cursor += size;
    region->remaining_bytes -= size;
    return region->cursor - size;
}

/* Under the lock. If mmap fails, the rest of the current slab stays available to smaller records.
 */
static void replace_slab(void) {
    char *start = map_with_header(SLAB_BYTES);
    if (!start)
        return;
    slab = (struct region){start, SLAB_BYTES - CACHE_LINE_SIZE};
    if (!reserve.cursor)
        reserve = (struct region){take_record(&slab, RESERVE_BYTES), RESERVE_BYTES};
}

void *metadata_alloc(size_t size) {
    size = align_up(size, CACHE_LINE_SIZE);
    if (size > SLAB_BYTES / 2)
        return map_with_header(align_up(CACHE_LINE_SIZE + size, os_get_page_size()));
    lock_acquire(&lock, RANK_METADATA);
    if (size > slab.remaining_bytes)
        replace_slab();
    void *record = take_record(&slab, size);
    lock_release(&lock, RANK_METADATA);
    return record;
}

void *metadata_alloc_with_reserve(size_t size) {
    void *record = metadata_alloc(size);
    if (record)
        return record;
    lock_acquire(&lock, RANK_METADATA);
    record = take_record(&reserve, align_up(size, CACHE_LINE_SIZE));
    lock_release(&lock, RANK_METADATA);
    return record;
}

void *metadata_pool_alloc(struct metadata_pool *pool) {
    lock_acquire(&lock, RANK_METADATA);
    void **record = pool->free;
    if (record)
        pool->free = *record;
    lock_release(&lock, RANK_METADATA);
    return record ? record : metadata_alloc(pool->size);
}

void metadata_pool_free(struct metadata_pool *pool, void *record) {
    lock_acquire(&lock, RANK_METADATA);
    *(void **)record = pool->free;
    pool->free = record;
    lock_release(&lock, RANK_METADATA);
}

size_t metadata_get_mapped_bytes(void) {
    return AO_load(&mapped_bytes);
}

void metadata_for_each_mapping(void (*visit)(uintptr_t start, size_t size, void *argument),
                               void *argument) {
    for (const struct mapping *mapping = AO_ptr_load_acquire(&mappings); mapping;
         mapping = mapping->next)
        visit((uintptr_t)mapping, mapping->size, argument);
}

static void handle_fork_step(enum fork_step step) {
    fork_hold_lock(&lock, step);
}

EARLY_CONSTRUCTOR static void register_fork_handler(void) {
    fork_set_handler(FORK_BASE, handle_fork_step);
}
