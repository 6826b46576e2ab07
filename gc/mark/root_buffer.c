#include "gc/mark/root_buffer.h"

#include "base/metadata.h"

/* The copies last for the whole cycle, so they must not take packets that marking needs. */
static struct metadata_pool copy_pool = {sizeof(struct packet), nullptr};
static struct packet *retained_copies; /* any thread pushes, and only a pause pops */

static void retain_copy(const struct packet *packet) {
    struct packet *copy = metadata_pool_alloc(&copy_pool);
    if (!copy)
        return;
    *copy = *packet;
    /* A pause reads the list only after the mark queue has drained, which orders this store. */
    copy->next = AO_swap_full(&retained_copies, copy);
}

void root_buffer_flush(struct root_buffer *buffer) {
    if (!buffer->packet)
        return;
    if (phase.verify)
        retain_copy(buffer->packet);
    mark_queue_push(buffer->packet);
    buffer->packet = nullptr;
}

void root_buffer_push_first(struct root_buffer *buffer, uintptr_t word) {
    buffer->packet = mark_queue_allocate_packet(PACKET_OF_ROOTS);
    if (LIKELY(buffer->packet))
        buffer->packet->words[buffer->packet->count++] = word;
    else
        mark_queue_shade_root(word);
}

void root_buffer_visit_retained(void (*visit)(struct range words)) {
    for (const struct packet *copy = retained_copies; copy; copy = copy->next)
        visit((struct range){(uintptr_t)copy->words, (uintptr_t)(copy->words + copy->count)});
}

void root_buffer_discard_retained(void) {
    while (retained_copies) {
        struct packet *copy = retained_copies;
        retained_copies = copy->next;
        metadata_pool_free(&copy_pool, copy);
    }
}
