#include "gc/mark/rescan.h"

#include <string.h>

constexpr size_t WORK_PER_STEP = 1024;

/* Owned by the series in progress. The complement of an address, so that it is not a root. */
static uintptr_t last_traced_object;

void rescan_begin_series(void) {
    last_traced_object = 0;
}

static bool has_trace_function(struct slot slot) {
    const struct layout *layout = slot_get_layout(slot);
    return layout && layout->type.trace;
}

/* Returns false if this series has already pushed the whole object. */
static bool claim_object(struct slot slot) {
    if (!has_trace_function(slot))
        return true;
    bool is_first_visit = last_traced_object != ~slot_get_address(slot);
    last_traced_object = ~slot_get_address(slot);
    return is_first_visit;
}

size_t rescan_queue_range(struct marker *marker, struct gc_span *span, struct range range) {
    range.high = min_size(range.high, span->start + span->extent_bytes);
    if (range.low >= range.high)
        return 0;
    const uint8_t *first =
        &span->marks[slot_compute_index(range.low - span->start, span->reciprocal)];
    const uint8_t *end =
        &span->marks[slot_compute_index(range.high - 1 - span->start, span->reciprocal) + 1];
    size_t pushed_count = 0;
    for (const uint8_t *mark = first; (mark = memchr(mark, phase.old, (size_t)(end - mark)));) {
        struct slot slot = {span, (size_t)(mark++ - span->marks)};
        struct grey grey = grey_from_slot(span, slot.index);
        /* Every word of a conservative object is scanned, so adjacent ones share an entry. */
        for (; span->kind == KIND_CONSERVATIVE && mark < end && AO_char_load(mark) == phase.old;
             mark++)
            grey.descriptor = SCAN_BY_SPAN;
        if (grey.descriptor & SCAN_BY_SPAN) {
            if (!claim_object(slot))
                continue;
            uintptr_t end_address =
                slot_get_address((struct slot){span, (size_t)(mark - span->marks)});
            grey.address = max_size(grey.address, range.low);
            grey.descriptor = SCAN_BY_SPAN | (min_size(end_address, range.high) - grey.address);
        }
        marker_push(marker, grey);
        pushed_count++;
    }
    return 1 + pushed_count / 4 + (size_t)(end - first) / 64;
}

static size_t push_traced_objects(struct marker *marker, struct gc_span *span) {
    if (span->kind != KIND_MIXED && !(span->layout && span->layout->type.trace))
        return 0;
    for (struct slot slot = {span, 0}; slot.index < span->slot_count; slot.index++)
        if (slot_get_mark(slot) == phase.old && has_trace_function(slot))
            marker_push(marker, grey_from_slot(span, slot.index));
    return span->slot_count / 4;
}

static size_t run_traced_objects_task(struct marker *marker, uintptr_t cursor) {
    size_t work = 1;
    struct gc_span *span = nullptr;
    for (; work < WORK_PER_STEP && (span = gc_span_find_next(cursor));
         cursor = span->start + span->size)
        work += 1 + push_traced_objects(marker, span);
    if (span)
        mark_queue_push_task(run_traced_objects_task, cursor);
    return work;
}

void rescan_queue_traced_objects(void) {
    if (layout_any_is_traced())
        mark_queue_push_task(run_traced_objects_task, 0);
}
