#include "gc/barrier/satb_buffer.h"

#include "gc/mark/mark.h"

void satb_buffer_flush(struct mutator *mutator) {
    if (mutator->satb_count)
        mark_shade_words(mutator->satb_buffer, mutator->satb_count);
    mutator->satb_count = 0;
}

/* Threads that store and do not allocate may keep the workers off every core. Without this assist,
 * nothing would end the cycle, and with it the cost of the barrier. */
void satb_buffer_flush_and_assist(struct mutator *self) {
    satb_buffer_flush(self);
    if (mark_are_workers_stalled())
        mark_run_slice(WORK_SLICE_NS / 4);
}

void satb_buffer_flush_all(void) {
    FOR_EACH_MUTATOR(mutator) {
        satb_buffer_flush(mutator);
    }
}
