/* The descriptor of a span, and its type-stable storage.
 *
 * The sweep frees descriptors while other threads run. A thread that looks up an address which may
 * be dead can therefore hold a pointer to a descriptor that is being freed or reused. Between
 * span_descriptor_begin_read and span_descriptor_end_read that pointer stays valid: a freed
 * descriptor is reused only as a descriptor with the same number of mark bytes, and returns to the
 * internal heap only after every reader that could have loaded it has finished. The reader detects
 * reuse by `generation`. */
#pragma once

#include "base/fork.h"
#include "gc/heap/span_class.h"

constexpr size_t MARK_GROUP_SLOTS = 16;
constexpr size_t MAX_SLOTS_PER_SPAN = 2048;

/* The fields that the mark loop reads come first. */
struct gc_span {
    /* Constant while the span is published, except as slot_widen_layout says. */
    uintptr_t start;
    size_t extent_bytes; /* the bytes that are in slots */
    uint64_t reciprocal; /* of slot_size, or 0 for a large object */
    size_t slot_size;
    AO_t scan_descriptor; /* see SCAN_BY_SPAN */

    /* For struct grey, or 0 if objects need no scan. Atomic: see gc_span_force_slow_scan. */
    AO_t grey_descriptor;

    uint32_t slot_count; /* constant, like kind, size and layout */
    enum span_kind kind;
    bool is_widened;     /* set under RANK_LAYOUTS */
    bool has_old;        /* written by its sweeper */
    bool has_overflowed; /* under the mark queue's lock, like next_overflowed */
    struct gc_span *next_overflowed;
    struct gc_span *next; /* under the lock of the list that it is in */
    size_t size;          /* in bytes */

    /* Atomic. Unique to one published span, and otherwise 0. */
    AO_t generation;

    const struct layout *layout; /* KIND_TYPED */
    const struct layout *
        *slot_layouts; /* KIND_MIXED; written by the thread that allocates a slot */

    /* A list for each slot, or nullptr. Under the finalizers' lock and the ephemerons' lock. */
    struct finalizer **finalizers;
    struct dusk_ephemeron **waiting_ephemerons;

    struct sample *samples; /* atomic: see samples.c */
    uintptr_t *shadow;      /* see shadow.h */

    /* In whole groups. Written for free slots by the mutator that allocates from the span, for
     * white and grey slots by markers, and for all by its sweeper. */
    alignas(MARK_GROUP_SLOTS) uint8_t marks[];
};

/* Returns a descriptor that is zeroed except for slot_count, or nullptr if out of memory. */
[[nodiscard]] struct gc_span *span_descriptor_allocate(size_t slot_count);

/* The address map no longer points to span. */
void span_descriptor_free(struct gc_span *span);

/* Returns the freed descriptors to the internal heap, unless a reader is active. */
void span_descriptor_trim(void);

/* These take no lock and never wait, and any thread may call them. */
volatile unsigned *span_descriptor_begin_read(void);
void span_descriptor_end_read(volatile unsigned *reader_count);

void span_descriptor_around_fork(enum fork_step step);
