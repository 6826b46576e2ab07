/* The per-thread state that inline allocation and the inline barrier use. Only code generators name
 * anything here, but all compiled programs depend on the layout: a change needs a new soname. */
#ifndef DUSK_MUTATOR_H
#define DUSK_MUTATOR_H

#include <dusk/internal/cpu.h>

/* Contiguous zeroed free slots of one size, allocated by advancing `cursor`. */
struct dusk_allocation_buffer {
    uintptr_t cursor;
    uintptr_t limit;
};

enum {
    /* A span class is an index into dusk_mutator.runs. */
    DUSK_SPAN_CLASS_NONE = 0,           /* always empty */
    DUSK_SPAN_CLASS_TINY = 1,           /* 16-byte blocks that tiny objects share */
    DUSK_SPAN_CLASS_BYTES = 2,          /* plus a size class */
    DUSK_SPAN_CLASS_REFS = 70,          /* plus a size class */
    DUSK_SPAN_CLASS_CONSERVATIVE = 138, /* plus a size class */
    DUSK_SPAN_CLASS_COUNT = 836,

    DUSK_TINY_BLOCK_SIZE = 16,
    DUSK_MAX_INLINE_SIZE = 256, /* the largest array or byte block that is allocated inline */

    /* The bits of dusk_mutator.barrier. */
    DUSK_BARRIER_CARD_MARKING = 1, /* dirty the slot's card, for the next minor cycle */
    DUSK_BARRIER_DELETION = 2,     /* shade the overwritten pointer */
    DUSK_BARRIER_INSERTION = 4,    /* shade the stored pointer */
    DUSK_BARRIER_SLOW_PATH = 8,    /* every store goes out of line */

    DUSK_CARD_SHIFT = 9,
    DUSK_CARD_COUNT = 1 << 24
};

/* Written by its thread, or by the collector while that thread is stopped. */
struct dusk_mutator {
    volatile unsigned char in_critical_section; /* a stop request is deferred while this is set */
    volatile unsigned char stop_pending;        /* a stop request has been deferred */
    unsigned char barrier;
    unsigned pause_epoch; /* incremented whenever a pause changes the barrier's fields */
    unsigned char *cards;
    uintptr_t new_range_start; /* a range of objects that were allocated since the last pause */
    uintptr_t new_range_size;
    volatile struct dusk_allocation_buffer runs[DUSK_SPAN_CLASS_COUNT];
};

/* Until a thread attaches, this points at a mutator that sends every operation out of line. */
DUSK_API __thread struct dusk_mutator *dusk_thread_mutator DUSK_TLS_MODEL_;

/* Whether dusk_thread_mutator->barrier is non-zero, at an address that one instruction can test. */
DUSK_API __thread bool dusk_thread_barrier DUSK_TLS_MODEL_;

#include <dusk/internal/mutator.h>

#endif
