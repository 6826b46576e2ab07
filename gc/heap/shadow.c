#include "gc/heap/shadow.h"

#include <string.h>

#include "alloc/pages/mheap.h"

/* Dereferencing a word of these faults. */
constexpr uint8_t POISON_BYTE = 0xdb;

void shadow_record_store(uintptr_t address, uintptr_t difference) {
    struct gc_span *span = slot_lookup(address).span;
    if (span && span->shadow && span->kind != KIND_CONSERVATIVE)
        AO_fetch_and_add(&span->shadow[(address - span->start) / WORD_SIZE], difference);
}

void shadow_record_scan(const struct gc_span *span, struct range words) {
    for (uintptr_t address = words.low; address < words.high; address += WORD_SIZE) {
        uintptr_t word = AO_load((const AO_t *)address);
        if (slot_get_mark(slot_lookup(pointer_strip_tag(word))) == MARK_FREE)
            AO_store(&span->shadow[(address - span->start) / WORD_SIZE], word);
    }
}

void shadow_poison_dead_slots(struct gc_span *span) {
    /* A huge object is unmapped instead, so any access to it faults. */
    for (size_t index = 0; index < span->slot_count && span->size <= HUGE_THRESHOLD_BYTES;
         index++) {
        struct slot slot = {span, index};
        if (!slot_is_white(slot))
            continue;
        memset((void *)slot_get_address(slot), POISON_BYTE, span->slot_size);
        if (span->shadow)
            memset(&span->shadow[index * span->slot_size / WORD_SIZE], 0, span->slot_size);
    }
}
