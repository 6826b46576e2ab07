/* Inline allocation counts nothing, so an allocation buffer is counted as it is filled. If a sample
 * falls within it, the buffer is truncated at that slot, and the allocation that finds it empty is
 * the sample. The truncated slots are ordinary garbage.
 *
 * Each span has a list of its samples. Any thread may push onto it. Its sweeper takes the whole
 * list, and pushes back the samples that survive. */
#include "gc/heap/samples.h"

#include <dusk/lifetime.h>

#include "base/metadata.h"

struct sample {
    struct sample *next;
    struct allocation_site *site;
    size_t index;
};

static struct metadata_pool sample_pool = {sizeof(struct sample), nullptr};

bool samples_count_buffer(struct mutator *self, unsigned span_class) {
    size_t size = span_class_get_spec(span_class)->slot_size;
    dusk_enter_critical_section_(&self->fast);
    volatile struct dusk_allocation_buffer *buffer = &self->fast.runs[span_class];
    bool is_sample = self->is_sample_pending[span_class];
    bool is_truncated = false;
    uintptr_t next =
        align_up(buffer->cursor, span_class == DUSK_SPAN_CLASS_TINY ? size : 1) + is_sample * size;
    while (next < buffer->limit && !is_truncated) {
        size_t index = sites_find_next_sample(SITE_COLLECTED, size, buffer->limit - next);
        if (index == SIZE_MAX)
            break;
        next += index * size;
        is_truncated = is_sample || index;
        if (is_truncated)
            buffer->limit = next;
        is_sample |= !is_truncated;
        next += size;
    }
    self->is_sample_pending[span_class] = is_truncated;
    dusk_leave_critical_section_(&self->fast);
    return is_sample;
}

static void push_sample(struct gc_span *span, struct sample *sample) {
    do
        sample->next = AO_ptr_load(&span->samples);
    while (!AO_compare_and_swap_full((AO_t *)&span->samples, (AO_t)sample->next, (AO_t)sample));
}

void samples_add(const void *object, uintptr_t stack_pointer) {
    struct slot slot = slot_lookup_unchecked((uintptr_t)object);
    struct allocation_site *site =
        sites_add_sample(SITE_COLLECTED, slot.span->slot_size, stack_pointer);
    struct sample *sample = site ? metadata_pool_alloc(&sample_pool) : nullptr;
    if (sample) {
        *sample = (struct sample){nullptr, site, slot.index};
        push_sample(slot.span, sample);
    }
    /* Until the sample is on the list, the object must not be swept. */
    dusk_keep_alive(object);
}

void samples_sweep(struct gc_span *span) {
    for (struct sample *next, *sample = AO_swap_full(&span->samples, nullptr); sample;
         sample = next) {
        next = sample->next;
        if (slot_is_white((struct slot){span, sample->index})) {
            sites_remove_sample(sample->site, span->slot_size);
            metadata_pool_free(&sample_pool, sample);
        } else {
            push_sample(span, sample);
        }
    }
}
