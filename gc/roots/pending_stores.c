/* The stop signal may have interrupted such a store, or it may have interrupted the handler of
 * another signal that did. Then the registers are in a signal frame further up the stack, which
 * is known by a word that only the kernel writes there, whoever installed the handler. */
#include "gc/roots/pending_stores.h"

#include <dusk/barrier.h>

#include "gc/heap/span.h"
#include "gc/mark/root_buffer.h"
#include "gc/roots/stacks.h"

static struct root_buffer root_buffer; /* the stopper's */

static void queue_targets(const dusk_word *registers) {
    for (int i = 0; i < SIGNAL_FRAME_REGISTER_COUNT; i++) {
        /* Read once: a signal to a thread that is held in a region still writes a frame. */
        uintptr_t address = AO_load(&registers[i]);
        struct slot slot = slot_lookup(address);
        if (address % WORD_SIZE || slot_get_mark(slot) == MARK_FREE || !slot.span->scan_descriptor)
            continue;
        root_buffer_push(&root_buffer, pointer_strip_tag(*(const dusk_word *)address));
    }
}

static void queue_frame_targets(const ucontext_t *context) {
    queue_targets(signal_frame_get_registers(context));
}

static void find_signal_frames(struct range stack) {
    context_for_each_signal_frame(stack, queue_frame_targets);
}

void pending_stores_queue(void) {
    /* Under verify=1 every store is made out of line, in a critical section. */
    if (phase.verify)
        return;
    FOR_EACH_THREAD(thread) {
        if (!thread->mutator || !stack_is_readable(thread))
            continue;
        if (thread->state == THREAD_STOPPED)
            queue_frame_targets(thread->signal_context);
        stack_visit(thread, find_signal_frames);
    }
    root_buffer_flush(&root_buffer);
}
