#include "gc/heap/allocation_buffer.h"

#include <string.h>

#include "gc/heap/chunk.h"
#include "gc/heap/mark_table.h"
#include "gc/heap/sweep.h"

/* A buffer is zeroed as it is filled, and this much is still in the L1 cache when it is used. */
constexpr size_t MAX_BUFFER_BYTES = 8 * KIB;
constexpr size_t MAX_INLINE_ZERO_BYTES = 128;

/* In a span with many survivors most buffers are a few slots long, and a call to memset would cost
 * more than the stores. size is a multiple of WORD_SIZE, and at least MIN_SLOT_BYTES. */
static inline void zero_slots(uintptr_t start, size_t size) {
    if (size > MAX_INLINE_ZERO_BYTES) {
        memset((void *)start, 0, size);
        return;
    }
    for (uintptr_t address = start; address + MIN_SLOT_BYTES < start + size;
         address += MIN_SLOT_BYTES) {
        memset((void *)address, 0, MIN_SLOT_BYTES);
        AO_compiler_barrier(); /* keeps the compiler from turning the loop into that call */
    }
    memset((void *)(start + size - MIN_SLOT_BYTES), 0, MIN_SLOT_BYTES);
}

static inline void set_marks(uint8_t *marks, size_t count, uint8_t mark) {
    if (count > 4) {
        memset(marks, mark, count);
        return;
    }
    marks[0] = marks[(count - 1) / 2] = marks[count / 2] = marks[count - 1] = mark;
}

/* Moves the cursor to the next window that has a free slot. */
static NOINLINE bool advance_window(struct refill_cursor *cursor) {
    const struct gc_span *span = cursor->span;
    if (!span)
        return false;
    size_t free_index = mark_table_find_next(span, cursor->next_index, span->slot_count, true);
    cursor->next_index = (uint16_t)free_index;
    if (free_index == span->slot_count)
        return false;
    cursor->window_index = (uint16_t)align_down(free_index, MARK_GROUP_SLOTS);
    cursor->free_mask = mark_table_get_window_free_mask(span, cursor->window_index) &
                        ~(low_bit_mask(free_index % MARK_GROUP_SLOTS + 1) >> 1);
    cursor->next_index = cursor->window_index + MARK_WINDOW_SLOTS;
    return true;
}

/* The caller is in a critical section. */
static inline bool fill_buffer(struct mutator *self, unsigned span_class) {
    struct refill_cursor *cursor = &self->refill_cursors[span_class];
    if (!cursor->free_mask && !advance_window(cursor))
        return false;
    struct gc_span *span = cursor->span;
    size_t skipped_count = (size_t)__builtin_ctzl(cursor->free_mask);
    /* The carry clears the lowest sequence of set bits, and sets the bit after it. */
    uint64_t carried_mask = cursor->free_mask + ((uint64_t)1 << skipped_count);
    size_t first_index = cursor->window_index + skipped_count;
    size_t end_index = cursor->window_index +
                       (carried_mask ? (size_t)__builtin_ctzl(carried_mask) : MARK_WINDOW_SLOTS);
    size_t max_end_index =
        first_index + slot_compute_index(MAX_BUFFER_BYTES - 1, span->reciprocal) + 1;
    if (UNLIKELY(!carried_mask || end_index > max_end_index)) {
        end_index = mark_table_find_next(span, min_size(end_index, max_end_index),
                                         min_size(max_end_index, span->slot_count), false);
        cursor->next_index = (uint16_t)end_index;
        cursor->free_mask = 0;
    } else {
        cursor->free_mask &= carried_mask;
        /* The free slots of a span are cold, and too irregular for the hardware prefetcher. */
        size_t next_index =
            cursor->window_index + (size_t)__builtin_ctzl(cursor->free_mask | (uint64_t)1 << 63);
        __builtin_prefetch((void *)slot_get_address((struct slot){span, next_index}), 1);
    }

    uintptr_t start = slot_get_address((struct slot){span, first_index});
    size_t slot_count = end_index - first_index;
    size_t size = slot_count * span->slot_size;
    sanitizer_unpoison(start, size);
    zero_slots(start, size);
    if (UNLIKELY(phase_is_incremental())) {
        /* Markers may now reach these slots before they are allocated. Pairs with scan_by_span. */
        if (span->slot_layouts)
            memset((void *)&span->slot_layouts[first_index], 0, slot_count * WORD_SIZE);
        __atomic_thread_fence(__ATOMIC_RELEASE);
    }
    set_marks(&span->marks[first_index], slot_count, phase_get_allocation_mark());
    self->fast.runs[span_class].cursor = start;
    self->fast.runs[span_class].limit = start + size;
    mutator_record_allocation(self, span, start, size);
    return true;
}

bool allocation_buffer_advance(struct mutator *self, unsigned span_class) {
    dusk_enter_critical_section_(&self->fast);
    bool is_filled = fill_buffer(self, span_class);
    dusk_leave_critical_section_(&self->fast);
    return is_filled;
}

bool allocation_buffer_refill(struct mutator *self, unsigned span_class) {
    lock_acquire(&thread_self->work_lock, RANK_GC_WORK);
    if (!self->refill_cursors[span_class].is_open)
        self->open_classes[self->open_class_count++] = (uint16_t)span_class;
    struct gc_span *span = sweep_acquire_span(span_class);
    if (span)
        chunk_prepare_allocation(gc_span_get_pages(span));
    self->refill_cursors[span_class] = (struct refill_cursor){.span = span, .is_open = true};
    bool is_filled = fill_buffer(self, span_class);
    lock_release(&thread_self->work_lock, RANK_GC_WORK);
    return is_filled;
}

static void discard_buffer(struct mutator *mutator, unsigned span_class) {
    mutator->fast.runs[span_class].cursor = mutator->fast.runs[span_class].limit = 0;
}

void allocation_buffer_discard_kind(struct mutator *mutator, enum span_kind kind) {
    for (size_t i = 0; i < mutator->open_class_count; i++)
        if (span_class_get_spec(mutator->open_classes[i])->kind == kind)
            discard_buffer(mutator, mutator->open_classes[i]);
}

void allocation_buffer_close_all(struct mutator *mutator) {
    for (size_t i = 0; i < mutator->open_class_count; i++) {
        discard_buffer(mutator, mutator->open_classes[i]);
        mutator->refill_cursors[mutator->open_classes[i]] = (struct refill_cursor){0};
    }
    mutator->open_class_count = 0;
}

void allocation_buffer_blacken_all(struct mutator *mutator) {
    /* A tiny block must not hold objects from both sides of the snapshot. */
    volatile struct dusk_allocation_buffer *tiny = &mutator->fast.runs[DUSK_SPAN_CLASS_TINY];
    tiny->cursor = align_up(tiny->cursor, DUSK_TINY_BLOCK_SIZE);
    for (size_t i = 0; i < mutator->open_class_count; i++) {
        struct dusk_allocation_buffer buffer = mutator->fast.runs[mutator->open_classes[i]];
        if (buffer.cursor == buffer.limit)
            continue;
        struct slot slot = slot_lookup_unchecked(buffer.cursor);
        memset(&slot.span->marks[slot.index], MARK_ALLOCATED_BLACK,
               (buffer.limit - buffer.cursor) / slot.span->slot_size);
    }
}

void allocation_buffer_reset_cursor(struct mutator *mutator, unsigned span_class) {
    mutator->refill_cursors[span_class].span = nullptr;
    mutator->refill_cursors[span_class].free_mask = 0;
}

void allocation_buffer_check_all(const struct mutator *mutator) {
    for (unsigned span_class = 0; span_class < DUSK_SPAN_CLASS_COUNT; span_class++) {
        uintptr_t address = mutator->fast.runs[span_class].cursor;
        uintptr_t limit = mutator->fast.runs[span_class].limit;
        CHECK(address == limit || (address < limit && mutator->refill_cursors[span_class].is_open),
              "an allocation buffer's cursor exceeds its limit, or its class is not open");
        /* The tiny block in use may be old. See dusk_allocate_tiny_. */
        if (span_class == DUSK_SPAN_CLASS_TINY)
            address = align_up(address, DUSK_TINY_BLOCK_SIZE);
        size_t slot_size = span_class_get_spec(span_class)->slot_size;
        for (; address < limit; address += slot_size)
            CHECK(slot_get_mark(slot_lookup(address)) == MARK_YOUNG &&
                      gc_span_lookup(address)->slot_size == slot_size,
                  "an allocation buffer covers a slot that is not young, or of another size");
    }
}
