/* The page heap and the scavenger. malloc is libc's here, so the heap is the test's alone. */
#include <criterion/criterion.h>
#include <dusk/settings.h>
#include <string.h>

#include "alloc/malloc/heap.h"
#include "alloc/pages/mheap.h"
#include "alloc/pages/scavenger.h"

static struct page_run allocate_run(size_t size, unsigned use) {
    struct page_run run;
    cr_assert(mheap_alloc(size, PAGE_BYTES, use, &run));
    return run;
}

Test(mheap, neighbours_coalesce) {
    uintptr_t runs[4];
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = allocate_run(100 * PAGE_BYTES, 0).start;
    mheap_free(runs[0], 100 * PAGE_BYTES, 0);
    mheap_free(runs[2], 100 * PAGE_BYTES, 0);
    cr_assert_gt(allocate_run(101 * PAGE_BYTES, 0).start, runs[3]);
    mheap_free(runs[1], 100 * PAGE_BYTES, 0);
    cr_assert_eq(allocate_run(300 * PAGE_BYTES, 0).start, runs[0]);
    heap_check();
}

Test(mheap, prefers_dirty_pages_and_reports_their_range) {
    struct page_run low = allocate_run(MIB, 0);
    struct page_run high = allocate_run(MIB, 0);
    cr_assert_eq(low.dirty_start_offset, low.dirty_end_offset);
    mheap_free(low.start, MIB, 0);
    cr_assert_eq(mheap_release(SIZE_MAX), MIB);
    mheap_free(high.start, MIB, 0);
    struct page_run reused = allocate_run(MIB, 0);
    cr_assert(reused.start == high.start && reused.dirty_start_offset == 0 &&
              reused.dirty_end_offset == MIB);
    mheap_free(high.start, MIB, 0);
    struct page_run both = allocate_run(3 * MIB, 0);
    cr_assert(both.start == low.start && both.dirty_start_offset == MIB &&
              both.dirty_end_offset == 2 * MIB);
}

Test(mheap, resizes_in_place_up_to_a_neighbour) {
    uintptr_t start = allocate_run(2 * MIB, 0).start;
    allocate_run(MIB, 0);
    cr_assert_eq(mheap_resize(start, 2 * MIB, MIB), start);
    cr_assert_eq(mheap_resize(start, MIB, 2 * MIB + PAGE_BYTES), 0);
    cr_assert_eq(mheap_resize(start, MIB, 2 * MIB), start);
    heap_check();
}

static void allocate_burst(size_t size, unsigned use) {
    uintptr_t runs[256];
    for (size_t i = 0; i < size / MIB; i++)
        runs[i] = allocate_run(MIB, use).start;
    for (size_t i = 0; i < size / MIB; i++) {
        mheap_free(runs[i], MIB, use);
        scavenger_after_change();
    }
}

Test(scavenger, releases_one_burst_and_retains_a_repeated_one) {
    scavenger_has_thread = true; /* otherwise the retention budget is capped */
    allocate_burst(200 * MIB, 0);
    cr_assert_lt(mheap_counts.retained_bytes, 8 * MIB);
    allocate_burst(200 * MIB, 0);
    cr_assert_gt(mheap_counts.retained_bytes, 180 * MIB);
    dusk_set_memory_limit(50 * MIB);
    scavenger_after_change();
    cr_assert(mheap_counts.retained_bytes <= 50 * MIB && mheap_counts.retained_bytes > 40 * MIB);
    scavenger_release_all();
    cr_assert_eq(mheap_counts.retained_bytes, 0);
    heap_check();
}

Test(scavenger, keeps_what_the_collector_expects_to_need) {
    scavenger_expect_collected(100 * MIB);
    allocate_burst(200 * MIB, PAGES_COLLECTED);
    cr_assert_geq(mheap_counts.retained_bytes, 98 * MIB);
    scavenger_expect_collected(0);
    cr_assert_eq(scavenger_release_excess(2 * MIB), 2 * MIB);
    scavenger_release_excess(SIZE_MAX);
    cr_assert_lt(mheap_counts.retained_bytes, 8 * MIB);
}

Test(huge_pages, are_enabled_for_large_blocks_after_a_resident_sample) {
    memset((void *)allocate_run(8 * MIB, 0).start, 1, 8 * MIB);
    struct heap_arena *arena = arena_find(allocate_run(8 * MIB, 0).start);
    cr_assert_eq(arena->huge_page_chunks, 0xf0);
    allocate_run(8 * MIB, PAGES_SPARSE);
    cr_assert(dusk_set_option("huge_pages", "0"));
    allocate_run(8 * MIB, PAGES_DENSE);
    cr_assert_eq(arena->huge_page_chunks, 0xf0);
}
