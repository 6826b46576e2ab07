#include "alloc/pages/huge.h"

#include "alloc/pages/heap_arena.h"
#include "alloc/pages/thp_policy.h"
#include "base/os.h"

constexpr size_t MAX_CACHED_MAPPINGS = 16;

struct cached_mapping {
    uintptr_t start;
    size_t size;
};

/* Under mheap_lock. */
static struct cached_mapping cached_mappings[MAX_CACHED_MAPPINGS];
static size_t cached_mapping_count;

static size_t round_to_os_pages(size_t size) {
    return align_up(size, os_get_page_size());
}

uintptr_t huge_map(size_t size, size_t alignment, size_t registered_bytes, bool huge) {
    if (size >> ADDRESS_BITS || alignment >> ADDRESS_BITS)
        return 0;
    void *start = os_map_aligned(round_to_os_pages(size), max_size(alignment, ARENA_BYTES));
    if (start && !arena_register((uintptr_t)start, registered_bytes, huge)) {
        os_unmap(start, size);
        return 0;
    }
    return (uintptr_t)start;
}

void huge_unmap(uintptr_t start, size_t size) {
    arena_unregister(start, size);
    os_unmap((void *)start, size);
}

static uintptr_t remap_block(uintptr_t start, size_t size, size_t new_size) {
    int error = os_remap((void *)start, size, (void *)start, new_size);
    if (error != ENOMEM)
        return error ? 0 : start;
    uintptr_t destination = huge_map(new_size, ARENA_BYTES, PAGE_BYTES, true);
    if (!destination)
        return 0;
    if (os_remap((void *)start, size, (void *)destination, new_size)) {
        /* A failed mremap may have unmapped destination, and another thread may have mapped that
         * range since. So the address space is leaked, not unmapped. */
        arena_unregister(destination, PAGE_BYTES);
        return 0;
    }
    arena_find(destination)->spans[0] = AO_swap_full(&arena_find(start)->spans[0], nullptr);
    arena_unregister(start, PAGE_BYTES);
    return destination;
}

uintptr_t huge_resize(uintptr_t start, size_t size, size_t new_size) {
    start = remap_block(start, size, new_size);
    if (start) {
        mheap_count(&mheap_counts.mapped_bytes, new_size, size);
        mheap_count_use(0, new_size, size);
    }
    return start;
}

static struct cached_mapping remove_cached_mapping(size_t index) {
    struct cached_mapping mapping = cached_mappings[index];
    cached_mappings[index] = cached_mappings[--cached_mapping_count];
    mheap_count_retained(0, mapping.size);
    mheap_count_use(0, mapping.size, 0);
    return mapping;
}

/* munmap is slow, so it runs without mheap_lock. */
static void unmap_in_use(uintptr_t start, size_t size, unsigned use) {
    arena_unregister(start, size);
    mheap_count(&mheap_counts.mapped_bytes, 0, size);
    mheap_count_use(use, 0, size);
    lock_release_unranked(&mheap_lock);
    os_unmap((void *)start, size);
    lock_acquire_unranked(&mheap_lock);
}

static size_t compute_distance(size_t a, size_t b) {
    return saturating_sub(a, b) + saturating_sub(b, a);
}

static bool reuse_cached_mapping(size_t size, struct page_run *run) {
    size_t best_index = 0;
    for (size_t i = 1; i < cached_mapping_count; i++)
        if (compute_distance(cached_mappings[i].size, size) <
            compute_distance(cached_mappings[best_index].size, size))
            best_index = i;
    struct cached_mapping mapping = remove_cached_mapping(best_index);
    uintptr_t start =
        mapping.size == size ? mapping.start : huge_resize(mapping.start, mapping.size, size);
    if (!start)
        huge_free(mapping.start, mapping.size, 0);
    *run = (struct page_run){start, 0, min_size(size, round_to_os_pages(mapping.size))};
    return start;
}

bool huge_alloc(size_t size, size_t alignment, unsigned use, struct page_run *run) {
    if (cached_mapping_count && alignment <= ARENA_BYTES &&
        !(use & (PAGES_COLLECTED | PAGES_SPARSE)) && reuse_cached_mapping(size, run))
        return true;
    /* The collector looks up any page of a block, and free only the first. */
    uintptr_t start = huge_map(size, alignment, use & PAGES_COLLECTED ? size : PAGE_BYTES, true);
    if (!start)
        return false;
    os_advise_huge_pages((void *)start, size, thp_policy_should_enable(start, size, use));
    mheap_count(&mheap_counts.mapped_bytes, size, 0);
    mheap_count_use(use, size, 0);
    if (!(use & PAGES_SPARSE))
        mheap_count_refaults(use, size);
    *run = (struct page_run){start, 0, 0};
    return true;
}

void huge_free(uintptr_t start, size_t size, unsigned use) {
    if (use & PAGES_COLLECTED || cached_mapping_count == MAX_CACHED_MAPPINGS) {
        unmap_in_use(start, size, use);
        return;
    }
    cached_mappings[cached_mapping_count++] = (struct cached_mapping){start, size};
    mheap_count_use(0, 0, size);
    mheap_count_retained(size, 0);
}

size_t huge_unmap_cached(void) {
    if (!cached_mapping_count)
        return 0;
    struct cached_mapping mapping = remove_cached_mapping(0);
    mheap_count(&mheap_counts.recently_released_bytes, mapping.size, 0);
    unmap_in_use(mapping.start, mapping.size, 0);
    return mapping.size;
}

size_t huge_get_cached_bytes(void) {
    size_t bytes = 0;
    for (size_t i = 0; i < cached_mapping_count; i++)
        bytes += cached_mappings[i].size;
    return bytes;
}
