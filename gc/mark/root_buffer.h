/* Copies root words into packets for the markers. */
#pragma once

#include "base/range.h"
#include "gc/mark/mark_queue.h"

/* Owned by one thread, which flushes it before the pause or its critical section ends. */
struct root_buffer {
    struct packet *packet; /* nullptr while the buffer is empty */
};

void root_buffer_flush(struct root_buffer *buffer);
void root_buffer_push_first(struct root_buffer *buffer, uintptr_t word);

/* word has no tag. If out of memory, this shades its target at once instead. */
static inline void root_buffer_push(struct root_buffer *buffer, uintptr_t word) {
    struct packet *packet = buffer->packet;
    if (UNLIKELY(!packet)) {
        root_buffer_push_first(buffer, word);
        return;
    }
    packet->words[packet->count++] = word;
    if (packet->count == PACKET_WORD_CAPACITY)
        root_buffer_flush(buffer);
}

/* Under verify=1 every flush retains a second copy, if there is memory for it. The world is stopped
 * for these two, and the mark queue has drained. */
void root_buffer_visit_retained(void (*visit)(struct range words));
void root_buffer_discard_retained(void);
