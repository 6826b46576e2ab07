#include "alloc/pages/mheap.h"

#include "alloc/pages/huge.h"
#include "alloc/pages/page_bitmap.h"
#include "alloc/pages/page_options.h"
#include "alloc/pages/thp_policy.h"
#include "base/metadata.h"
#include "base/os.h"
#include "base/sanitizers.h"

constexpr size_t MAX_ARENAS = (size_t)1 << 14;

/* A summary of one bitmap, so that a search skips most arenas. */
struct search_hint {
    uint16_t first_word;       /* no earlier word has a bit set */
    uint16_t run_length_bound; /* every run is shorter than this */
};

struct arena_entry {
    struct heap_arena *arena;
    struct search_hint free, dirty;
};

/* The arenas that are not huge, in search order. Under mheap_lock. */
static struct arena_entry *entries;
static size_t entry_count;

static bool is_within_limit(size_t size) {
    return size <=
           saturating_sub(option_get(&option_heap_limit), AO_load(&mheap_counts.in_use_bytes));
}

static size_t find_run(const uint64_t *bits, struct search_hint *hint, size_t page_count) {
    if (page_count >= hint->run_length_bound)
        return NO_PAGE;
    while (hint->first_word < ARENA_WORDS && !bits[hint->first_word])
        hint->first_word++;
    size_t first_page = bitmap_find_run(bits, hint->first_word, page_count);
    if (first_page == NO_PAGE)
        hint->run_length_bound = (uint16_t)page_count;
    return first_page;
}

static void update_hint(struct search_hint *hint, size_t first_page) {
    hint->first_word = (uint16_t)min_size(hint->first_word, first_page / 64);
    hint->run_length_bound = UINT16_MAX;
}

static void add_dirty(struct heap_arena *arena, size_t first_page, size_t page_count) {
    mheap_count_retained(bitmap_write(arena->dirty, first_page, page_count, true) * PAGE_BYTES, 0);
    update_hint(&entries[arena->index].dirty, first_page);
}

static void add_free(struct heap_arena *arena, size_t first_page, size_t page_count, bool dirty) {
    CHECK(bitmap_write(arena->free, first_page, page_count, true) == page_count,
          "pages were freed twice");
    update_hint(&entries[arena->index].free, first_page);
    if (dirty)
        add_dirty(arena, first_page, page_count);
}

/* Returns how many bytes were dirty. */
static size_t remove_free(struct heap_arena *arena, size_t first_page, size_t page_count) {
    bitmap_write(arena->free, first_page, page_count, false);
    size_t dirty = bitmap_write(arena->dirty, first_page, page_count, false) * PAGE_BYTES;
    mheap_count_retained(0, dirty);
    return dirty;
}

static void *get_page_address(const struct heap_arena *arena, size_t page) {
    return (void *)(arena->base + page * PAGE_BYTES);
}

static uint32_t get_chunk_mask(size_t first_page, size_t page_count) {
    size_t first_chunk = first_page / CHUNK_PAGES;
    return (uint32_t)(low_bit_mask((first_page + page_count - 1) / CHUNK_PAGES - first_chunk + 1)
                      << first_chunk);
}

static bool is_untouched(const struct heap_arena *arena, size_t chunk) {
    return bitmap_is_uniform(arena->free, chunk, CHUNK_PAGES, true) &&
           bitmap_is_uniform(arena->dirty, chunk, CHUNK_PAGES, false);
}

/* Applies the THP policy to the untouched chunks that the run overlaps. The first access makes all
 * of a huge page resident, so it counts as dirty. Returns the dirty bytes added. */
static size_t enable_huge_pages(struct heap_arena *arena, size_t first_page, size_t page_count,
                                unsigned use) {
    size_t added_bytes = 0;
    for (size_t chunk = align_down(first_page, CHUNK_PAGES); chunk < first_page + page_count;) {
        size_t end = chunk;
        while (end < first_page + page_count && is_untouched(arena, end))
            end += CHUNK_PAGES;
        size_t size = (end - chunk) * PAGE_BYTES;
        if (size &&
            thp_policy_should_enable((uintptr_t)get_page_address(arena, chunk), size, use)) {
            os_advise_huge_pages(get_page_address(arena, chunk), size, true);
            arena->huge_page_chunks |= get_chunk_mask(chunk, end - chunk);
            add_dirty(arena, chunk, end - chunk);
            added_bytes += size;
        }
        chunk = end + CHUNK_PAGES;
    }
    return added_bytes;
}

/* Otherwise khugepaged would make the released pages resident again. */
static void disable_huge_pages(struct heap_arena *arena, size_t first_page, size_t page_count) {
    uint32_t mask = get_chunk_mask(first_page, page_count);
    if (arena->huge_page_chunks & mask)
        os_advise_huge_pages(get_page_address(arena, align_down(first_page, CHUNK_PAGES)),
                             count_set_bits(mask) * OS_HUGE_PAGE_SIZE, false);
    arena->huge_page_chunks &= ~mask;
}

static struct page_run allocate_run(struct heap_arena *arena, size_t first_page, size_t page_count,
                                    unsigned use) {
    size_t size = page_count * PAGE_BYTES;
    size_t dirty_first = bitmap_find_next(arena->dirty, first_page, first_page + page_count, true);
    size_t dirty_end =
        bitmap_find_previous(arena->dirty, dirty_first, first_page + page_count, true);
    size_t fault_bytes = size;
    if (!bitmap_is_uniform(arena->dirty, first_page, page_count, true))
        fault_bytes += enable_huge_pages(arena, first_page, page_count, use);
    fault_bytes -= remove_free(arena, first_page, page_count);
    mheap_count_refaults(
        use,
        min_size(fault_bytes, saturating_sub(arena->touched_page_count, first_page) * PAGE_BYTES));
    arena->touched_page_count = max_size(arena->touched_page_count, first_page + page_count);
    mheap_count_use(use, size, 0);
    sanitizer_unpoison((uintptr_t)get_page_address(arena, first_page), size);
    return (struct page_run){(uintptr_t)get_page_address(arena, first_page),
                             (dirty_first - first_page) * PAGE_BYTES,
                             (dirty_end - first_page) * PAGE_BYTES};
}

static bool add_arena(void) {
    if (!entries)
        entries = metadata_alloc(MAX_ARENAS * sizeof *entries);
    if (!entries || entry_count == MAX_ARENAS)
        return false;
    uintptr_t base = huge_map(ARENA_BYTES, ARENA_BYTES, ARENA_BYTES, false);
    if (!base)
        return false;
    os_advise_huge_pages((void *)base, ARENA_BYTES, false);
    struct heap_arena *arena = arena_find(base);
    arena->index = entry_count++;
    entries[arena->index] = (struct arena_entry){arena, {0, UINT16_MAX}, {0, UINT16_MAX}};
    mheap_count(&mheap_counts.mapped_bytes, ARENA_BYTES, 0);
    return true;
}

/* Unmaps cached mappings and empty arenas after mmap has failed. Returns whether there were any. */
static bool free_address_space(void) {
    bool had_cached_mappings = false;
    while (huge_unmap_cached())
        had_cached_mappings = true;
    size_t old_count = entry_count;
    entry_count = 0;
    for (size_t i = 0; i < old_count; i++) {
        struct heap_arena *arena = entries[i].arena;
        if (bitmap_is_uniform(arena->free, 0, ARENA_PAGES, true)) {
            remove_free(arena, 0, ARENA_PAGES);
            mheap_count(&mheap_counts.mapped_bytes, 0, ARENA_BYTES);
            huge_unmap(arena->base, ARENA_BYTES);
        } else {
            arena->index = entry_count++;
            entries[arena->index] = entries[i];
        }
    }
    return had_cached_mappings || entry_count < old_count;
}

static bool alloc_in_arenas(size_t page_count, size_t alignment, unsigned use,
                            struct page_run *run) {
    size_t alignment_pages = count_pages(alignment);
    for (int dirty = 1; dirty >= !!(use & PAGES_ONLY_DIRTY); dirty--) {
        for (size_t i = 0; i < entry_count || (!dirty && add_arena()); i++) {
            struct arena_entry *entry = &entries[i];
            struct heap_arena *arena = entry->arena;
            size_t first_page =
                dirty ? find_run(arena->dirty, &entry->dirty, page_count + alignment_pages - 1)
                      : find_run(arena->free, &entry->free, page_count + alignment_pages - 1);
            if (first_page != NO_PAGE) {
                *run = allocate_run(arena, align_up(first_page, alignment_pages), page_count, use);
                return true;
            }
        }
    }
    return false;
}

static bool try_alloc(size_t size, size_t alignment, unsigned use, struct page_run *run) {
    if (!is_within_limit(size))
        return false;
    if (size <= HUGE_THRESHOLD_BYTES && alignment <= HUGE_THRESHOLD_BYTES)
        return alloc_in_arenas(size / PAGE_BYTES, alignment, use, run);
    return !(use & PAGES_ONLY_DIRTY) && huge_alloc(size, alignment, use, run);
}

static void update_peak(void) {
    AO_store(&mheap_counts.peak_bytes,
             max_size(mheap_counts.peak_bytes, mheap_counts.in_use_bytes));
}

bool mheap_alloc_locked(size_t size, size_t alignment, unsigned use, struct page_run *run) {
    bool succeeded = try_alloc(size, alignment, use, run);
    if (!succeeded && !(use & PAGES_ONLY_DIRTY) && is_within_limit(size) && free_address_space())
        succeeded = try_alloc(size, alignment, use, run);
    update_peak();
    return succeeded;
}

void mheap_free_locked(uintptr_t start, size_t size, unsigned use) {
    struct heap_arena *arena = arena_find(start);
    if (arena->huge) {
        huge_free(start, size, use);
    } else {
        add_free(arena, arena_get_page_index(start), size / PAGE_BYTES, true);
        mheap_count_use(use, 0, size);
    }
}

bool mheap_alloc(size_t size, size_t alignment, unsigned use, struct page_run *run) {
    lock_acquire(&mheap_lock, RANK_MHEAP);
    bool succeeded = mheap_alloc_locked(size, alignment, use, run);
    lock_release(&mheap_lock, RANK_MHEAP);
    return succeeded;
}

void mheap_free(uintptr_t start, size_t size, unsigned use) {
    lock_acquire(&mheap_lock, RANK_MHEAP);
    mheap_free_locked(start, size, use);
    lock_release(&mheap_lock, RANK_MHEAP);
}

static uintptr_t resize_locked(uintptr_t start, size_t size, size_t new_size) {
    struct heap_arena *arena = arena_find(start);
    if (new_size > size && !is_within_limit(new_size - size))
        return 0;
    if (arena->huge)
        return huge_resize(start, size, new_size);
    size_t end = arena_get_page_index(start) + size / PAGE_BYTES;
    size_t new_end = arena_get_page_index(start) + new_size / PAGE_BYTES;
    if (new_end < end) {
        add_free(arena, new_end, end - new_end, true);
        mheap_count_use(0, new_size, size);
        return start;
    }
    if (new_end > ARENA_PAGES || !bitmap_is_uniform(arena->free, end, new_end - end, true))
        return 0;
    allocate_run(arena, end, new_end - end, 0);
    return start;
}

uintptr_t mheap_resize(uintptr_t start, size_t size, size_t new_size) {
    lock_acquire(&mheap_lock, RANK_MHEAP);
    start = resize_locked(start, size, new_size);
    update_peak();
    lock_release(&mheap_lock, RANK_MHEAP);
    return start;
}

/* Releases mheap_lock around madvise. Meanwhile the pages count as in use. */
static size_t release_run(struct heap_arena *arena, size_t first_page, size_t page_count) {
    size_t size = page_count * PAGE_BYTES;
    remove_free(arena, first_page, page_count);
    mheap_count_use(0, size, 0);
    disable_huge_pages(arena, first_page, page_count);
    lock_release(&mheap_lock, RANK_MHEAP);
    bool released = os_release_pages(get_page_address(arena, first_page), size);
    lock_acquire(&mheap_lock, RANK_MHEAP);
    mheap_count_use(0, 0, size);
    add_free(arena, first_page, page_count, !released);
    if (released)
        mheap_count(&mheap_counts.recently_released_bytes, size, 0);
    return released ? size : 0;
}

struct release_progress {
    size_t remaining_pages; /* still to be attempted */
    size_t released;
};

/* Releases aligned groups of group_pages dirty pages, from the end of the search order. */
static void release_groups(struct release_progress *release, size_t group_pages) {
    for (size_t i = entry_count; i > 0 && release->remaining_pages;
         i = min_size(i - 1, entry_count)) {
        struct heap_arena *arena = entries[i - 1].arena;
        size_t end = ARENA_PAGES;
        while (release->remaining_pages &&
               (end = bitmap_find_previous(arena->dirty, 0, end, true))) {
            size_t top = align_down(end, group_pages);
            end = bitmap_find_previous(
                arena->dirty, saturating_sub(top, align_up(release->remaining_pages, group_pages)),
                end, false);
            size_t first_page = align_up(end, group_pages);
            if (first_page < top) {
                release->remaining_pages =
                    saturating_sub(release->remaining_pages, top - first_page);
                release->released += release_run(arena, first_page, top - first_page);
            }
        }
    }
}

size_t mheap_release(size_t size) {
    size_t unmapped = 0;
    lock_acquire(&mheap_lock, RANK_MHEAP);
    for (size_t cached_bytes; unmapped < size && (cached_bytes = huge_unmap_cached());)
        unmapped += cached_bytes;
    struct release_progress release = {saturating_sub(size, unmapped) / PAGE_BYTES, unmapped};
    /* Whole chunks first: that splits no huge page, and they can be backed by one again. */
    release_groups(&release, CHUNK_PAGES);
    release_groups(&release, count_pages(os_get_page_size()));
    lock_release(&mheap_lock, RANK_MHEAP);
    return release.released;
}

static void check_hint(const uint64_t *bits, struct search_hint hint) {
    CHECK(bitmap_is_uniform(bits, 0, (size_t)hint.first_word * 64, false) &&
              bitmap_find_run(bits, 0, hint.run_length_bound) == NO_PAGE,
          "an arena's search hint hides free pages");
}

void mheap_check(void) {
    lock_acquire(&mheap_lock, RANK_MHEAP);
    size_t free_pages = 0;
    size_t dirty_pages = 0;
    for (size_t i = 0; i < entry_count; i++) {
        struct heap_arena *arena = entries[i].arena;
        CHECK(arena_find(arena->base) == arena && arena->index == i, "an arena is not in the map");
        check_hint(arena->free, entries[i].free);
        check_hint(arena->dirty, entries[i].dirty);
        for (size_t word = 0; word < ARENA_WORDS; word++) {
            CHECK(!(arena->dirty[word] & ~arena->free[word]), "a page in use counts as dirty");
            dirty_pages += count_set_bits(arena->dirty[word]);
        }
        for (size_t page = 0; (page = bitmap_find_next(arena->free, page, NO_PAGE, true)) < NO_PAGE;
             page++) {
            CHECK(!arena->page_class[page] && !arena->spans[page] && !arena->collected[page],
                  "a free page belongs to a span");
            free_pages++;
        }
    }
    size_t cached_bytes = huge_get_cached_bytes();
    CHECK(dirty_pages * PAGE_BYTES + cached_bytes == mheap_counts.retained_bytes &&
              free_pages * PAGE_BYTES + cached_bytes + mheap_counts.in_use_bytes ==
                  mheap_counts.mapped_bytes,
          "the page heap's counts are inconsistent");
    lock_release(&mheap_lock, RANK_MHEAP);
}
