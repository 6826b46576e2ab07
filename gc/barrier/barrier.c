/* The write barrier, out of line and in bulk.
 *
 * During marking it records in the SATB buffer the pointer that a store overwrites, which alone
 * preserves the snapshot, and the pointer that it stores, unless that is known to be black. If two
 * threads race on a slot, the thread whose store lands first has read the snapshot's value, so that
 * value is always recorded. Before an incremental cycle's snapshot it records only the stored
 * pointer. */
#include <dusk/barrier.h>
#include <dusk/trace.h>
#include <string.h>

#include "base/sanitizers.h"
#include "gc/barrier/satb_buffer.h"
#include "gc/heap/layout_check.h"
#include "gc/heap/shadow.h"

/* The part of a bulk write that one critical section covers. */
constexpr size_t BULK_STEP_BYTES = KIB;

/* The caller of these three is in a critical section. */
static inline void run_barrier(struct mutator *self, uintptr_t slot, uintptr_t value) {
    unsigned barrier_bits = self->fast.barrier;
    if (barrier_bits & (DUSK_BARRIER_DELETION | DUSK_BARRIER_INSERTION)) {
        satb_buffer_reserve(self);
        if (barrier_bits & DUSK_BARRIER_DELETION)
            satb_buffer_push(self, __atomic_load_n((dusk_word *)slot, __ATOMIC_RELAXED));
        if (!dusk_can_skip_insertion_(&self->fast, value))
            satb_buffer_push(self, value);
    }
    if (barrier_bits & DUSK_BARRIER_CARD_MARKING)
        dusk_mark_card_(&self->fast, slot);
}

/* Stores if expected is nullptr or matches, and returns the slot's previous value. */
static uintptr_t swap_word(struct mutator *self, uintptr_t slot, const uintptr_t *expected,
                           uintptr_t value) {
    uintptr_t defined_value = value;
    sanitizer_mark_defined((uintptr_t)&defined_value, WORD_SIZE);
    sanitizer_mark_defined(slot, WORD_SIZE);
    run_barrier(self, slot, defined_value);
    /* The lock keeps a fork from separating the store from the update of its shadow. */
    if (phase.verify)
        lock_acquire(&thread_self->work_lock, RANK_GC_WORK);
    sanitizer_release((void *)slot);
    uintptr_t old_value = expected ? AO_fetch_compare_and_swap_full((AO_t *)slot, *expected, value)
                                   : AO_swap_full((dusk_word *)slot, value);
    if (phase.verify) {
        shadow_record_store(slot, !expected || old_value == *expected ? value - old_value : 0);
        lock_release(&thread_self->work_lock, RANK_GC_WORK);
    }
    return old_value;
}

static inline void store_word(struct mutator *self, uintptr_t slot, uintptr_t value) {
    if (UNLIKELY(phase.verify || sanitizer_is_active)) {
        swap_word(self, slot, nullptr, value);
    } else {
        run_barrier(self, slot, value);
        __atomic_store_n((dusk_word *)slot, value, __ATOMIC_RELEASE);
    }
}

void dusk_store_slow(uintptr_t slot, uintptr_t value) {
    /* This attaches the thread first, since detached_mutator has no critical sections. */
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    store_word(self, slot, value);
    dusk_leave_critical_section_(&self->fast);
}

void dusk_store_for(const void *holder, const void *slot, uintptr_t value) {
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    if (self->fast.barrier & DUSK_BARRIER_CARD_MARKING)
        dusk_mark_card_(&self->fast, (uintptr_t)holder);
    store_word(self, (uintptr_t)slot, value);
    dusk_leave_critical_section_(&self->fast);
}

static uintptr_t swap_in_critical_section(const void *slot, const uintptr_t *expected,
                                          uintptr_t value) {
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    uintptr_t old_value = swap_word(self, (uintptr_t)slot, expected, value);
    sanitizer_acquire(slot);
    dusk_leave_critical_section_(&self->fast);
    return old_value;
}

uintptr_t dusk_exchange(const void *slot, uintptr_t value) {
    layout_check_store("dusk_exchange", (uintptr_t)slot, value);
    return swap_in_critical_section(slot, nullptr, value);
}

bool dusk_compare_and_swap(const void *slot, void *expected, uintptr_t value) {
    layout_check_store("dusk_compare_and_swap", (uintptr_t)slot, value);
    uintptr_t expected_value = *(dusk_word *)expected;
    uintptr_t old_value = swap_in_critical_section(slot, &expected_value, value);
    if (old_value != expected_value)
        *(dusk_word *)expected = old_value;
    return old_value == expected_value;
}

/* destination and size are multiples of WORD_SIZE. */
static void move_words(struct mutator *self, uintptr_t destination, const char *source, size_t size,
                       bool is_backward) {
    dusk_enter_critical_section_(&self->fast);
    if (self->fast.barrier <= DUSK_BARRIER_CARD_MARKING) {
        /* The cards come first, since a fork does not wait for this critical section. */
        const size_t card_bytes = (size_t)1 << DUSK_CARD_SHIFT;
        for (uintptr_t address = align_down(destination, card_bytes);
             self->fast.barrier && address < destination + size; address += card_bytes)
            dusk_mark_card_(&self->fast, address);
        /* No marker is reading, so a word may be torn temporarily. */
        AO_compiler_barrier();
        memmove((void *)destination, source, size);
    } else {
        for (size_t done_bytes = 0; done_bytes < size; done_bytes += WORD_SIZE) {
            size_t offset = is_backward ? size - WORD_SIZE - done_bytes : done_bytes;
            uintptr_t value = 0;
            memcpy(&value, source + offset, WORD_SIZE);
            store_word(self, destination + offset, value);
        }
    }
    dusk_leave_critical_section_(&self->fast);
}

/* Copies from source, or writes zeroes if that is nullptr. Part of a word cannot be a pointer. */
static void write_bytes(uintptr_t destination, const char *source, size_t size) {
    static const char zeroes[BULK_STEP_BYTES];
    struct mutator *self = mutator_get_current();
    bool is_backward = source && destination - (uintptr_t)source < size;
    for (size_t done_bytes = 0, length = 0; done_bytes < size; done_bytes += length) {
        size_t remaining_bytes = size - done_bytes;
        size_t misaligned_bytes =
            (is_backward ? destination + remaining_bytes : -(destination + done_bytes)) % WORD_SIZE;
        length =
            misaligned_bytes || remaining_bytes < WORD_SIZE
                ? min_size(misaligned_bytes ? misaligned_bytes : remaining_bytes, remaining_bytes)
                : min_size(align_down(remaining_bytes, WORD_SIZE), BULK_STEP_BYTES);
        size_t offset = is_backward ? remaining_bytes - length : done_bytes;
        const char *step_source = source ? source + offset : zeroes;
        if (length < WORD_SIZE)
            memmove((void *)(destination + offset), step_source, length);
        else
            move_words(self, destination + offset, step_source, length, is_backward);
    }
}

void dusk_move(const void *to, const void *from, size_t size) {
    if (!from && size)
        fatal("dusk_move(%p, NULL, %zu): the source is NULL", to, size);
    layout_check_move((uintptr_t)to, from, size);
    write_bytes((uintptr_t)to, from, size);
}

void dusk_clear(const void *start, size_t size) {
    write_bytes((uintptr_t)start, nullptr, size);
}
