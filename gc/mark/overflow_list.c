#include "gc/mark/overflow_list.h"

#include <string.h>

/* Linked through next_overflowed, under the mark queue's lock. The head is also read without it. */
static struct gc_span *overflowed_spans;

void overflow_list_add(struct grey grey) {
    struct slot first = slot_lookup_unchecked(grey.address);
    struct gc_span *span = first.span;
    /* rescan_queue_range merges adjacent conservative objects into one entry. */
    size_t last_index = first.index;
    if (grey.descriptor & SCAN_BY_SPAN)
        last_index =
            slot_lookup_unchecked(grey.address + (grey.descriptor & ~SCAN_BY_SPAN) - 1).index;
    for (size_t index = first.index; index <= last_index; index++)
        AO_char_store(&span->marks[index], MARK_GREY);
    if (!span->has_overflowed) {
        span->has_overflowed = true;
        span->next_overflowed = overflowed_spans;
        AO_ptr_store(&overflowed_spans, span);
    }
}

/* Returns false if the packet filled up before the end of the span. */
static bool take_grey_slots(struct gc_span *span, struct packet *packet) {
    const uint8_t *end = span->marks + span->slot_count;
    for (uint8_t *mark = span->marks; (mark = memchr(mark, MARK_GREY, (size_t)(end - mark)));
         mark++) {
        if (packet->count == PACKET_GREY_CAPACITY)
            return false;
        /* Releasing the queue's lock orders this store before the scan's loads. */
        AO_char_store(mark, phase.old);
        struct grey grey = grey_from_slot(span, (size_t)(mark - span->marks));
        packet->greys[packet->count] = grey;
        packet->count += grey.descriptor != 0;
    }
    return true;
}

void overflow_list_fill_packet(struct packet *packet) {
    while (overflowed_spans && take_grey_slots(overflowed_spans, packet)) {
        overflowed_spans->has_overflowed = false;
        AO_ptr_store(&overflowed_spans, overflowed_spans->next_overflowed);
    }
}

bool overflow_list_is_empty(void) {
    return !AO_ptr_load(&overflowed_spans);
}
