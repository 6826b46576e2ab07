#include "gc/debug/check.h"

#include "alloc/malloc/heap.h"
#include "gc/heap/allocation_buffer.h"
#include "gc/heap/span_lists.h"
#include "gc/mark/mark_queue.h"
#include "gc/roots/root_block.h"

struct span_counts {
    size_t total, conservative;
};

static bool count_span(struct gc_span *span, void *argument) {
    struct span_counts *counts = argument;
    counts->total++;
    counts->conservative += span->kind == KIND_CONSERVATIVE;
    return true;
}

void check_stopped_heap(void) {
    struct span_counts counts = {0};
    gc_span_for_each(count_span, &counts);
    CHECK(span_lists_check() == counts.total, "a collected span is in no span list, or in two");
    CHECK(counts.conservative == gc_span_count_conservative(),
          "conservative_span_count differs from the number of conservative spans");
    CHECK(mark_queue_is_drained(), "the mark queue is not drained between cycles");
    FOR_EACH_MUTATOR(mutator) {
        CHECK(!mutator->satb_count, "a SATB buffer is not empty between cycles");
        allocation_buffer_check_all(mutator);
    }
    root_blocks_check();
    heap_check();
}
