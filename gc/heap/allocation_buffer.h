/* Allocation buffers: for each span class, a mutator bump-allocates from one range of zeroed free
 * slots. The slots get their marks as the buffer is filled, so unused ones are ordinary garbage. */
#pragma once

#include "gc/heap/mutator.h"

/* Fills the buffer from its current span. Returns false if that span has no more free slots. */
[[nodiscard]] bool allocation_buffer_advance(struct mutator *self, unsigned span_class);

/* Fills the buffer from another span. Returns false if out of memory. */
[[nodiscard]] bool allocation_buffer_refill(struct mutator *self, unsigned span_class);

/* For the rest the world is stopped, or the mutator has no thread. */

/* Only for a kind whose slots are taken in a critical section: the others' buffers must stay in
 * place, since their thread may be anywhere in dusk_buffer_allocate_. */
void allocation_buffer_discard_kind(struct mutator *mutator, enum span_kind kind);

/* Only for a mutator without a thread. */
void allocation_buffer_close_all(struct mutator *mutator);

/* At the snapshot: makes every object that is yet to be taken from a buffer black. */
void allocation_buffer_blacken_all(struct mutator *mutator);

/* Makes the next buffer of span_class come from another span. */
void allocation_buffer_reset_cursor(struct mutator *mutator, unsigned span_class);

/* Between cycles. */
void allocation_buffer_check_all(const struct mutator *mutator);
