#include "gc/heap/mutator_phase.h"

#include "gc/heap/allocation_buffer.h"
#include "gc/heap/gc_options.h"

void mutators_begin_incremental(void) {
    mutators_set_marking_barrier(DUSK_BARRIER_INSERTION);
    mutators_update_barriers();
    /* A marker must not find the layout of a slot's previous object as a new one is initialized. */
    FOR_EACH_MUTATOR(mutator) {
        allocation_buffer_discard_kind(mutator, KIND_MIXED);
    }
}

void mutators_take_snapshot(void) {
    bool is_hybrid = option_get(&option_collector) != COLLECTOR_DELETION;
    mutators_set_marking_barrier(DUSK_BARRIER_DELETION | (is_hybrid ? DUSK_BARRIER_INSERTION : 0));
    mutators_update_barriers();
    FOR_EACH_MUTATOR(mutator) {
        if (!mutator->thread_barrier)
            allocation_buffer_close_all(mutator);
        /* An idle buffer would retain a conservative span, and with it write tracking, for ever. */
        allocation_buffer_discard_kind(mutator, KIND_CONSERVATIVE);
        allocation_buffer_blacken_all(mutator);
    }
}

void mutators_end_marking(void) {
    mutators_update_barriers();
    FOR_EACH_MUTATOR(mutator) {
        for (size_t i = 0; i < mutator->open_class_count; i++)
            allocation_buffer_reset_cursor(mutator, mutator->open_classes[i]);
    }
}

void mutators_reset_refill_cursor(unsigned span_class) {
    FOR_EACH_MUTATOR(mutator) {
        allocation_buffer_reset_cursor(mutator, span_class);
    }
}

void mutators_reset_orphans(void) {
    FOR_EACH_MUTATOR(mutator) {
        if (!mutator->thread_barrier) {
            mutator->fast.in_critical_section = mutator->fast.stop_pending = 0;
            allocation_buffer_close_all(mutator);
        }
    }
}
