/* The SATB (snapshot-at-the-beginning) buffer: the words that a mutator's barrier has recorded
 * during marking, and that are yet to be shaded. The caller is in a critical section, or has
 * stopped the world. */
#pragma once

#include "gc/heap/mutator.h"

/* Shades the recorded words. */
void satb_buffer_flush(struct mutator *mutator);
void satb_buffer_flush_and_assist(struct mutator *self);

/* The world is stopped. */
void satb_buffer_flush_all(void);

/* Afterwards two words can be pushed. The caller holds no lock above RANK_RUNTIME. */
static inline void satb_buffer_reserve(struct mutator *self) {
    if (UNLIKELY(self->satb_count > SATB_BUFFER_CAPACITY - 2))
        satb_buffer_flush_and_assist(self);
}

/* Only during marking. A word outside the heap bounds cannot point to a white object, except that
 * the heap may outgrow them before the snapshot. */
static inline void satb_buffer_push(struct mutator *self, uintptr_t word) {
    word = pointer_strip_tag(word);
    self->satb_buffer[self->satb_count] = word;
    bool may_be_white = range_contains(phase_get_heap_bounds(), word) ||
                        (phase_is_incremental() && gc_span_lookup(word));
    AO_store_release(&self->satb_count, self->satb_count + may_be_white);
}
