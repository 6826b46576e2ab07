#include "gc/heap/sweep.h"

#include "alloc/pages/mheap.h"
#include "base/os.h"
#include "base/sanitizers.h"
#include "base/trace/trace.h"
#include "gc/heap/mark_table.h"
#include "gc/heap/samples.h"
#include "gc/heap/shadow.h"
#include "gc/heap/work_slice.h"
#include "gc/threads/thread.h"

/* A span is allocated from only if at least one slot in this many is free. */
constexpr size_t MAX_SLOTS_PER_FREE_SLOT = 16;

constexpr size_t MAX_SPANS_PER_REFILL = 32;
constexpr size_t SPANS_PER_CLOCK_POLL = 8;

/* A refill that sweeps for less time is ordinary allocation, and too frequent to trace. */
constexpr uint64_t MIN_TRACED_SWEEP_NS = 5 * MICROSECOND;

/* Atomic. */
static AO_t remaining_count CACHE_ALIGNED;
static AO_t last_class_index; /* the index of the active class that last had an unswept span */

size_t sweep_begin(void) {
    /* Workers are not stopped, so remaining_count is set before they can find a span. */
    size_t count = 0;
    for (size_t i = 0; i < span_lists_count_active(); i++)
        count += span_lists_count_collectible(span_lists_get_active(i));
    AO_store_full(&remaining_count, count);
    for (size_t i = 0; i < span_lists_count_active(); i++)
        span_lists_take_collectible(span_lists_get_active(i),
                                    &span_lists_get_active(i)->lists[LIST_UNSWEPT]);
    return count;
}

size_t sweep_count_remaining(void) {
    /* Acquire: at 0, every sweeper's marks are visible. Pairs with the decrement. */
    return AO_load_acquire(&remaining_count);
}

/* Until the slot or its pages are allocated again. A huge object is unmapped instead. */
static void poison_dead_slots(struct gc_span *span) {
    for (size_t index = 0; index < span->slot_count && span->size <= HUGE_THRESHOLD_BYTES;
         index++) {
        struct slot slot = {span, index};
        if (slot_is_white(slot))
            sanitizer_poison(slot_get_address(slot), span->slot_size);
    }
}

/* Returns true if is_for_allocation and the span has enough free slots. Otherwise puts the span in
 * the list that suits it, or destroys it. */
static bool sweep_span(struct span_lists *lists, struct gc_span *span, bool is_for_allocation) {
    if (phase.verify)
        shadow_poison_dead_slots(span);
    if (UNLIKELY(sanitizer_is_active))
        poison_dead_slots(span);
    if (UNLIKELY(AO_ptr_load(&span->samples)))
        samples_sweep(span);
    struct sweep_result result = mark_table_sweep(span);
    span->has_old = result.has_old;
    bool is_partial = result.free_count * MAX_SLOTS_PER_FREE_SLOT >= span->slot_count;
    if (is_for_allocation && is_partial)
        span_lists_push(lists, LIST_YOUNG, span);
    else if (result.free_count == span->slot_count)
        gc_span_destroy(span);
    else if (result.has_young)
        span_lists_push(lists, is_partial ? LIST_YOUNG_PARTIAL : LIST_YOUNG, span);
    else
        span_lists_push(lists, is_partial ? LIST_OLD_PARTIAL : LIST_OLD, span);
    if (AO_fetch_and_sub1_release(&remaining_count) == 1)
        span_descriptor_trim();
    return is_for_allocation && is_partial;
}

static bool sweep_next_span(void) {
    size_t count = sweep_count_remaining() ? span_lists_count_active() : 0;
    size_t first_index = AO_load(&last_class_index);
    for (size_t i = 0; i < count; i++) {
        size_t index = (first_index + i) % count;
        struct gc_span *span = span_lists_pop(span_lists_get_active(index), LIST_UNSWEPT);
        if (span) {
            if (i)
                AO_store(&last_class_index, index);
            sweep_span(span_lists_get_active(index), span, false);
            return true;
        }
    }
    return false;
}

bool sweep_run_slice(void) {
    lock_acquire(&thread_self->work_lock, RANK_GC_WORK);
    uint64_t deadline_ns = os_now_ns() + WORK_SLICE_NS;
    size_t swept_count = 0;
    while (!lock_has_deferred_signal() && sweep_next_span() &&
           (++swept_count % SPANS_PER_CLOCK_POLL || os_now_ns() < deadline_ns)) {
    }
    lock_release(&thread_self->work_lock, RANK_GC_WORK);
    return swept_count;
}

static uint64_t begin_trace_if_unswept(void) {
    return trace_is_enabled() && sweep_count_remaining() ? os_now_ns() : 0;
}

static void sweep_until_retained(size_t size) {
    /* Large objects come first: each dead one frees many contiguous pages. */
    size_t target_bytes =
        size + (size > MAX_SMALL_BYTES ? AO_load(&mheap_counts.retained_bytes) : 0);
    struct span_lists *large_lists = span_lists_get(SPAN_CLASS_LARGE);
    for (size_t attempt_count = MAX_SPANS_PER_REFILL + size / PAGE_BYTES;
         attempt_count && AO_load(&mheap_counts.retained_bytes) < target_bytes &&
         !lock_has_deferred_signal();
         attempt_count--) {
        struct gc_span *span = span_lists_pop(large_lists, LIST_UNSWEPT);
        if (span)
            sweep_span(large_lists, span, false);
        else if (!sweep_next_span())
            return;
    }
}

void sweep_reclaim_pages(size_t size) {
    uint64_t start_ns = begin_trace_if_unswept();
    sweep_until_retained(size);
    trace_end_work("sweep", start_ns, MIN_TRACED_SWEEP_NS);
}

/* Returns a span with free slots, or nullptr once there are pages for a new span. */
static struct gc_span *sweep_until_partial(struct span_lists *lists, size_t slot_size) {
    struct gc_span *span = nullptr;
    for (size_t attempt_count = 0;
         attempt_count < MAX_SPANS_PER_REFILL && (span = span_lists_pop(lists, LIST_UNSWEPT));
         attempt_count++)
        if (sweep_span(lists, span, true))
            return span;
    sweep_until_retained(min_size(gc_span_get_small_bytes(slot_size), MAX_SMALL_BYTES));
    return nullptr;
}

struct gc_span *sweep_acquire_span(unsigned span_class) {
    struct span_lists *lists = span_lists_get(span_class);
    struct gc_span *span = span_lists_pop(lists, LIST_YOUNG_PARTIAL);
    span = span ? span : span_lists_pop(lists, LIST_OLD_PARTIAL);
    if (!span) {
        const struct span_spec *spec = span_class_get_spec(span_class);
        uint64_t start_ns = begin_trace_if_unswept();
        span = sweep_until_partial(lists, spec->slot_size);
        trace_end_work("sweep", start_ns, MIN_TRACED_SWEEP_NS);
        if (span)
            return span;
        span = gc_span_create_small(*spec);
        if (!span)
            return nullptr;
        gc_span_publish(span);
    }
    span_lists_push(lists, LIST_YOUNG, span);
    return span;
}
