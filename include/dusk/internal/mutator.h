/* Inline operations on the calling thread's struct dusk_mutator. */
#ifndef DUSK_INTERNAL_MUTATOR_H
#define DUSK_INTERNAL_MUTATOR_H

#include <dusk/internal/cpu.h>

DUSK_API void dusk_stop_slow(void) __attribute__((cold));

DUSK_INLINE struct dusk_mutator *dusk_get_mutator_(void) {
    struct dusk_mutator *self;
    DUSK_LOAD_TLS_(dusk_thread_mutator, self);
    return self;
}

/* No pause completes inside a critical section. The fences order against this thread's own signal
 * handler, which is the only reader of in_critical_section. */
DUSK_INLINE void dusk_enter_critical_section_(struct dusk_mutator *self) {
    self->in_critical_section = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

DUSK_INLINE void dusk_leave_critical_section_(struct dusk_mutator *self) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->in_critical_section = 0;
    if (DUSK_UNLIKELY(self->stop_pending))
        dusk_stop_slow();
}

/* Allocates [start, start + size) from `buffer`, or returns false.
 *
 * A pause may occur at any instruction here. It never discards these buffers: it marks the slots
 * from `cursor` on as allocated black. So the slot is black before the cursor advances, and
 * afterwards its address is in a register, which is a root. The asm prevents the compiler from
 * keeping only `end`, and the fence from publishing the object before the cursor has advanced. */
DUSK_INLINE bool dusk_buffer_allocate_at_(volatile struct dusk_allocation_buffer *buffer,
                                          uintptr_t start, size_t size, void **object) {
    uintptr_t end = start + size;
    if (DUSK_UNLIKELY(end > buffer->limit))
        return false;
    __asm__ volatile("" : "+r"(start));
    buffer->cursor = end;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *object = (void *)start;
    return true;
}

DUSK_INLINE bool dusk_buffer_allocate_(volatile struct dusk_allocation_buffer *buffer, size_t size,
                                       void **object) {
    return dusk_buffer_allocate_at_(buffer, buffer->cursor, size, object);
}

#endif
