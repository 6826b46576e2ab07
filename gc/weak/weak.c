#include "gc/weak/weak.h"

#include "gc/barrier/satb_buffer.h"
#include "gc/heap/mutator_phase.h"
#include "gc/heap/span_lists.h"

#include "gc/mark/mark_queue.h"
#include "gc/weak/finalizer.h"

struct dusk_weak {
    AO_t referent;
    uintptr_t padding;
};

static_assert(sizeof(struct dusk_weak) == MIN_SLOT_BYTES);

static struct gc_span *spans_to_clear; /* written in the pause that queues its first reader */

/* Until this store `referent` is a root, so no cycle can have found it dead. */
void weak_init(dusk_weak *weak, const void *referent) {
    AO_store_release(&weak->referent, (uintptr_t)referent);
}

uintptr_t weak_read(struct mutator *self, const AO_t *weak_word) {
    uintptr_t referent = AO_load_acquire(weak_word);
    if (phase_is_weak_processing()) {
        /* `referent` may be black only because it was resurrected for a finalizer. In that case
         * `weak_word` was cleared first. */
        referent = slot_is_white(slot_lookup(referent)) ? 0 : AO_load(weak_word);
    } else if (phase_is_marking()) {
        satb_buffer_reserve(self);
        satb_buffer_push(self, referent);
    }
    return referent;
}

void *dusk_weak_get(const dusk_weak *weak) {
    const struct gc_span *span = gc_span_lookup((uintptr_t)weak);
    if (!span || span->kind != KIND_WEAK || (uintptr_t)weak % sizeof *weak)
        fatal("dusk_weak_get: weak (%p) is not a result of dusk_weak_new", (const void *)weak);
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    uintptr_t referent = weak_read(self, &weak->referent);
    dusk_leave_critical_section_(&self->fast);
    return (void *)referent;
}

static void queue_clearing_from(struct gc_span *span);

/* Processes one span. A reference that is itself white is treated like any other, since a finalizer
 * may still read it. */
static size_t run_clear_task(struct marker *, uintptr_t cursor) {
    struct gc_span *span = (struct gc_span *)cursor;
    dusk_weak *references = (dusk_weak *)span->start;
    size_t slot_count = span->slot_count;
    for (size_t i = 0; i < slot_count; i++)
        if (AO_char_load(&span->marks[i]) != MARK_FREE &&
            slot_is_white(slot_lookup(AO_load(&references[i].referent))))
            AO_store(&references[i].referent, 0);
    struct gc_span *next = span->next;
    span_lists_push(span_lists_get(SPAN_CLASS_WEAK), LIST_YOUNG, span);
    queue_clearing_from(next);
    return slot_count;
}

static void queue_clearing_from(struct gc_span *span) {
    if (span)
        mark_queue_push_task(run_clear_task, (uintptr_t)span);
    else
        finalizers_queue_search();
}

/* A reference is younger than its referent, so a minor cycle can skip the spans of old ones. */
void weak_prepare_clearing(void) {
    struct span_list spans = {};
    span_lists_take_collectible(span_lists_get(SPAN_CLASS_WEAK), &spans);
    mutators_reset_refill_cursor(SPAN_CLASS_WEAK);
    spans_to_clear = spans.first;
}

void weak_queue_clearing(void) {
    queue_clearing_from(spans_to_clear);
}
