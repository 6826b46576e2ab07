#include "gc/pacer/prefault.h"

#include "alloc/pages/mheap.h"
#include "base/os.h"
#include "gc/heap/sweep.h"
#include "gc/pacer/trigger.h"
#include "gc/threads/thread.h"

static constexpr unsigned PAGE_FLAGS = PAGES_COLLECTED | PAGES_DENSE;

/* Prefaulting would grow a smaller heap by too large a fraction. */
static constexpr size_t MIN_HEAP_BYTES = 16 * MIB;

static constexpr size_t PREFAULTED_PAGE_COUNT = 2;
static constexpr size_t PREFAULTED_BYTES = PREFAULTED_PAGE_COUNT * OS_HUGE_PAGE_SIZE;

static AO_t is_requested;
static AO_t heap_bytes_at_request;

/* Never beyond the heap goal, nor if the pages that allocate_clean_page holds could exceed a limit.
 */
static bool needs_prefault(void) {
    size_t retained_bytes = AO_load(&mheap_counts.retained_bytes);
    size_t runway_bytes = saturating_sub(AO_load(&trigger_counters.goal_bytes),
                                         AO_load(&trigger_counters.total_bytes));
    return retained_bytes < PREFAULTED_BYTES &&
           retained_bytes + OS_HUGE_PAGE_SIZE <= runway_bytes &&
           AO_load(&mheap_counts.collected_bytes) >= MIN_HEAP_BYTES && !sweep_count_remaining() &&
           runway_bytes <
               saturating_sub(trigger_get_limit_bytes(),
                              AO_load(&mheap_counts.in_use_bytes) + 2 * PREFAULTED_BYTES);
}

/* Only while the heap takes new pages: allocation from free slots causes no fault. */
bool prefault_request_if_needed(void) {
    size_t heap_bytes = AO_load(&mheap_counts.collected_bytes);
    size_t old_heap_bytes = AO_load(&heap_bytes_at_request);
    if (heap_bytes < old_heap_bytes) {
        AO_store(&heap_bytes_at_request, heap_bytes);
    } else if (heap_bytes - old_heap_bytes >= OS_HUGE_PAGE_SIZE / 2 && needs_prefault()) {
        AO_store(&heap_bytes_at_request, heap_bytes);
        return !AO_swap_full(&is_requested, true);
    }
    return false;
}

/* mheap_alloc returns dirty huge pages first, so they are held until it returns a clean one. */
static uintptr_t allocate_clean_page(void) {
    uintptr_t dirty_pages[PREFAULTED_PAGE_COUNT];
    size_t dirty_count = 0;
    uintptr_t clean_page = 0;
    struct page_run run;
    while (!clean_page && dirty_count < PREFAULTED_PAGE_COUNT &&
           mheap_alloc(OS_HUGE_PAGE_SIZE, OS_HUGE_PAGE_SIZE, PAGE_FLAGS, &run)) {
        if (run.dirty_end_offset - run.dirty_start_offset == OS_HUGE_PAGE_SIZE)
            dirty_pages[dirty_count++] = run.start;
        else
            clean_page = run.start;
    }
    while (dirty_count)
        mheap_free(dirty_pages[--dirty_count], OS_HUGE_PAGE_SIZE, PAGE_FLAGS);
    return clean_page;
}

bool prefault_handle_request(void) {
    if (!AO_load(&is_requested) || !AO_swap_full(&is_requested, false))
        return false;
    /* The lock excludes fork, whose child would leak the pages that this thread holds. */
    lock_acquire(&thread_self->work_lock, RANK_GC_WORK);
    uintptr_t page = needs_prefault() ? allocate_clean_page() : 0;
    if (page) {
        for (size_t offset = 0; offset < OS_HUGE_PAGE_SIZE; offset += OS_PAGE_SIZE)
            *(volatile char *)(page + offset) = 0;
        mheap_free(page, OS_HUGE_PAGE_SIZE, PAGE_FLAGS);
    }
    lock_release(&thread_self->work_lock, RANK_GC_WORK);
    return true;
}
