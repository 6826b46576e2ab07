#include "gc/barrier/dirty_pages.h"

#include "alloc/malloc/mspan.h"
#include "base/os.h"
#include "gc/barrier/pinned_pages.h"
#include "gc/barrier/uffd_wp.h"
#include "gc/heap/chunk.h"
#include "gc/mark/rescan.h"

/* Faults on fewer pages cost less than the system call that unprotects them. */
constexpr size_t MIN_UNPROTECT_BYTES = 64 * KIB;
constexpr size_t MAX_UNPROTECT_AHEAD_BYTES = 512 * KIB;

constexpr size_t RESCAN_STEP_BYTES = 32 * OS_PAGE_SIZE;
constexpr uint64_t NANOSECONDS_PER_WORK = 4;

/* The cursor of a rescan task is a page number, then a flag, then a page count. */
constexpr uintptr_t CURSOR_ONLY_LARGE = (uintptr_t)1 << 47;
constexpr int CURSOR_COUNT_SHIFT = 48;

enum rescan_scope : uint8_t {
    RESCAN_DIRTY,           /* the pages that the kernel reports */
    RESCAN_DIRTY_AND_LARGE, /* and the objects that direct I/O may have written */
    RESCAN_ALL,
};

/* Owned by the pass's task, which has one step at a time. Other threads read the last two. */
static struct {
    bool uses_tracking;
    enum rescan_scope scope;
    bool may_have_protected_pins; /* the next pass must then rescan every page */
    AO_t kernel_time_ns;
    AO_t protection_epoch; /* incremented whenever pages are protected */
} pass;

/* The mapped part of the arena that contains address. */
static struct range get_arena_mapping(uintptr_t address) {
    const struct heap_arena *arena = arena_find(address);
    uintptr_t end = arena->base + ARENA_BYTES;
    const struct gc_span *span = arena->huge ? gc_span_lookup(arena->base) : nullptr;
    if (span)
        end = min_size(end, align_up(span->start + span->size, os_get_page_size()));
    return (struct range){arena->base, end};
}

static size_t rescan_pages(struct marker *marker, struct range pages, bool only_large) {
    size_t min_slot_bytes = only_large ? MIN_DIRECT_IO_BYTES : 0;
    size_t work = 1;
    for (uintptr_t address = pages.low, end = 0; address < pages.high; address = end) {
        struct gc_span *span = gc_span_lookup(address);
        end = min_size(span ? gc_span_get_pages(span).high : address + OS_PAGE_SIZE, pages.high);
        if (span && span->kind == KIND_CONSERVATIVE && span->slot_size >= min_slot_bytes)
            work += rescan_queue_range(marker, span, (struct range){address, end});
    }
    return work;
}

static mark_task_function run_rescan_task;

/* pages lies within one arena. If no packet is available, this rescans them at once. */
static void queue_rescan(struct marker *marker, struct range pages, bool only_large) {
    uintptr_t cursor = pages.low / OS_PAGE_SIZE | (only_large ? CURSOR_ONLY_LARGE : 0) |
                       (pages.high - pages.low) / OS_PAGE_SIZE << CURSOR_COUNT_SHIFT;
    if (!mark_queue_try_push_task(run_rescan_task, cursor))
        rescan_pages(marker, pages, only_large);
}

static size_t run_rescan_task(struct marker *marker, uintptr_t cursor) {
    uintptr_t start = cursor % CURSOR_ONLY_LARGE * OS_PAGE_SIZE;
    uintptr_t end = start + (cursor >> CURSOR_COUNT_SHIFT) * OS_PAGE_SIZE;
    uintptr_t step_end = min_size(end, start + RESCAN_STEP_BYTES);
    bool only_large = cursor & CURSOR_ONLY_LARGE;
    if (step_end < end)
        queue_rescan(marker, (struct range){step_end, end}, only_large);
    return rescan_pages(marker, (struct range){start, step_end}, only_large);
}

/* An arena with a conservative span stays mapped during marking. Any other may be unmapped and its
 * record reused, so the second lookup validates the count. */
static bool has_conservative_span(uintptr_t address) {
    struct heap_arena *arena = arena_find(address);
    return arena && AO_int_load_acquire(&chunk_get(arena, address)->conservative_span_count) &&
           arena_find(address) == arena && address < get_arena_mapping(address).high;
}

/* The chunks of the next step, or an empty range at the end of the heap. A step has at most one
 * unprotected chunk, since protecting it takes as long as inspecting an arena of clean chunks. */
static struct range find_next_chunks(uintptr_t start) {
    size_t first_page = 0;
    size_t end_page = 0;
    gc_span_get_bounds(&first_page, &end_page);
    start = max_size(start, align_down(first_page << PAGE_SHIFT, OS_HUGE_PAGE_SIZE));
    for (; !has_conservative_span(start);
         start = align_up(start + 1, arena_find(start) ? OS_HUGE_PAGE_SIZE : ARENA_BYTES))
        if (start >= end_page << PAGE_SHIFT)
            return (struct range){0, 0};
    uintptr_t limit = get_arena_mapping(start).high;
    uintptr_t end = align_up(start + 1, OS_HUGE_PAGE_SIZE);
    while (end < limit && has_conservative_span(end) &&
           AO_int_load(&chunk_lookup(end)->is_protected))
        end += OS_HUGE_PAGE_SIZE;
    return (struct range){start, min_size(end, limit)};
}

/* A page that was pinned as it was protected is either still pinned at the check, or its last write
 * precedes the check, and therefore the rescan. */
static void take_dirty_pages(struct range chunks, struct dirty_page_list *dirty) {
    uffd_wp_take_dirty_pages(chunks, get_arena_mapping(chunks.low), dirty);
    AO_store(&pass.protection_epoch, pass.protection_epoch + 1);
    AO_int_store(&chunk_lookup(chunks.low)->is_protected, true);
    if (dirty->count && !pinned_pages_confirm_none())
        pass.may_have_protected_pins = true;
}

/* Returns the work that the time since start_ns is equivalent to. */
static size_t record_kernel_time(uint64_t start_ns) {
    uint64_t elapsed_ns = os_now_ns() - start_ns;
    AO_store(&pass.kernel_time_ns, pass.kernel_time_ns + elapsed_ns);
    return 1 + elapsed_ns / NANOSECONDS_PER_WORK;
}

/* cursor is a page number. */
static size_t run_pass_task(struct marker *marker, uintptr_t cursor) {
    struct range chunks = find_next_chunks(cursor * OS_PAGE_SIZE);
    if (chunks.low == chunks.high) {
        mark_queue_release();
        return 1;
    }
    struct dirty_page_list dirty = {.end = chunks.high};
    uint64_t start_ns = os_now_ns();
    if (pass.uses_tracking)
        take_dirty_pages(chunks, &dirty);
    size_t work = record_kernel_time(start_ns);
    enum rescan_scope scope = pass.scope;
    mark_queue_push_task(run_pass_task, dirty.end / OS_PAGE_SIZE);
    if (scope != RESCAN_DIRTY)
        queue_rescan(marker, (struct range){chunks.low, dirty.end}, scope != RESCAN_ALL);
    for (size_t i = 0; i < dirty.count && scope != RESCAN_ALL; i++)
        queue_rescan(marker, dirty.ranges[i], false);
    return work;
}

static size_t run_pass_setup_task(struct marker *, uintptr_t uses_tracking) {
    uint64_t start_ns = os_now_ns();
    pass.uses_tracking = uses_tracking && pinned_pages_confirm_none();
    pass.scope = RESCAN_ALL;
    if (pass.uses_tracking) {
        bool rescans_large = pinned_pages_require_rescan();
        if (!pass.may_have_protected_pins)
            pass.scope = rescans_large ? RESCAN_DIRTY_AND_LARGE : RESCAN_DIRTY;
        pass.may_have_protected_pins = false;
    }
    size_t work = record_kernel_time(start_ns);
    mark_queue_push_task(run_pass_task, 0);
    return work;
}

static size_t run_descriptor_scan_task(struct marker *, uintptr_t has_begun) {
    uint64_t start_ns = os_now_ns();
    bool has_next_step =
        has_begun ? pinned_pages_continue_descriptor_scan() : pinned_pages_begin_descriptor_scan();
    size_t work = 1 + (os_now_ns() - start_ns) / NANOSECONDS_PER_WORK;
    mark_queue_push_task(has_next_step ? run_descriptor_scan_task : run_pass_setup_task, true);
    return work;
}

void dirty_pages_queue_pass(bool uses_tracking) {
    AO_store(&pass.kernel_time_ns, 0);
    if (gc_span_count_conservative())
        mark_queue_push_task(run_pass_setup_task, uses_tracking);
}

uint64_t dirty_pages_get_kernel_time_ns(void) {
    return AO_load(&pass.kernel_time_ns);
}

/* The end of the free pages from address on, up to limit. The next spans are likely to be there. */
static uintptr_t find_end_of_free_pages(uintptr_t address, uintptr_t limit) {
    limit = min_size(limit, address + MAX_UNPROTECT_AHEAD_BYTES);
    while (address < limit && !gc_span_lookup(address) && !mspan_find(address))
        address += PAGE_BYTES;
    return align_up(address, os_get_page_size());
}

/* During incremental marking, a whole chunk would be too much to rescan in a pause. But each call
 * interrupts every core, so it includes the free pages that follow, which need no rescan. */
static void unprotect_during_marking(struct range pages, uintptr_t limit) {
    /* A hint, in page numbers so that it is not a root. */
    static THREAD_LOCAL struct {
        size_t first_page, end_page, protection_epoch;
    } unprotected;
    if (unprotected.protection_epoch == AO_load(&pass.protection_epoch) &&
        unprotected.first_page <= pages.low / OS_PAGE_SIZE &&
        pages.high / OS_PAGE_SIZE <= unprotected.end_page)
        return;
    pages.low = align_down(pages.low, os_get_page_size());
    pages.high = min_size(limit, find_end_of_free_pages(pages.high, limit));
    if (pages.high - pages.low < MIN_UNPROTECT_BYTES)
        return;
    unprotected.first_page = pages.low / OS_PAGE_SIZE;
    unprotected.end_page = pages.high / OS_PAGE_SIZE;
    unprotected.protection_epoch = AO_load(&pass.protection_epoch);
    uffd_wp_unprotect(pages);
}

static void unprotect_for_allocation(struct range pages) {
    uintptr_t chunk_start = align_down(pages.low, OS_HUGE_PAGE_SIZE);
    uintptr_t limit =
        min_size(chunk_start + OS_HUGE_PAGE_SIZE, get_arena_mapping(chunk_start).high);
    if (phase_is_incremental()) {
        unprotect_during_marking((struct range){pages.low, min_size(limit, pages.high)}, limit);
    } else {
        AO_int_store(&chunk_lookup(chunk_start)->is_protected, false);
        uffd_wp_unprotect((struct range){chunk_start, limit});
    }
}

void dirty_pages_queue_first_pass(void) {
    static const struct chunk_hooks hooks = {.unprotect = unprotect_for_allocation};
    chunk_set_hooks(&hooks);
    AO_store(&pass.kernel_time_ns, 0);
    mark_queue_hold();
    mark_queue_push_task(run_descriptor_scan_task, false);
}
