#include "gc/client/heap.h"

#include <dusk/new.h>
#include <sched.h>

#include "alloc/pages/mheap.h"
#include "gc/heap/allocation_buffer.h"
#include "gc/heap/sweep.h"
#include "gc/pacer/trigger.h"
#include "gc/workers.h"

void *client_allocate_locked(enum span_kind kind, size_t size) {
    struct mutator *self = mutator_get_current();
    unsigned span_class = span_class_from_size(kind, size);
    size_t slot_size = span_class_get_spec(span_class)->slot_size;
    void *block = nullptr;
    while (!dusk_buffer_allocate_(&self->fast.runs[span_class], slot_size, &block) &&
           (allocation_buffer_advance(self, span_class) ||
            allocation_buffer_refill(self, span_class))) {
    }
    return block;
}

struct slot client_find_slot(const void *address) {
    struct slot slot = slot_lookup((uintptr_t)address);
    return slot_get_mark(slot) == MARK_FREE ? (struct slot){nullptr, 0} : slot;
}

void *client_find_base(const void *address) {
    return (void *)slot_find_object_start((uintptr_t)address);
}

size_t client_get_slot_size(size_t size) {
    return size_class_get_size(span_class_get_size_class(size));
}

bool client_is_marked(struct slot slot) {
    return slot_get_mark(slot) & (phase.old | MARK_GREY);
}

void client_for_each_span(bool (*visit)(struct gc_span *span, void *argument), void *argument) {
    while (sweep_count_remaining())
        if (!sweep_run_slice())
            sched_yield();
    gc_span_for_each(visit, argument);
}

struct client_heap_stats client_get_heap_stats(void) {
    size_t unreported_bytes = trigger_get_unreported_bytes();
    size_t resident_bytes =
        AO_load(&mheap_counts.collected_bytes) + AO_load(&mheap_counts.retained_bytes);
    size_t cycle_start_bytes = AO_load_acquire(&trigger_counters.cycle_start_bytes);
    return (struct client_heap_stats){
        .resident_bytes = resident_bytes,
        .used_bytes = min_size(trigger_get_heap_bytes() + unreported_bytes, resident_bytes),
        .released_bytes =
            saturating_sub(AO_load(&mheap_counts.mapped_bytes), mheap_get_resident_bytes()),
        .total_bytes = AO_load(&trigger_counters.total_bytes) + unreported_bytes,
        .cycle_start_bytes = cycle_start_bytes,
        .worker_count = workers_get_count(),
    };
}
