/* The state of the cycle, and the meaning of the mark bytes in each state.
 *
 * Each slot has a mark byte in its span's descriptor. A cycle works on a snapshot: every object
 * that is reachable at its first pause survives it, and so does every object that is allocated
 * before its last. An object is white while its byte has a bit of phase.white, grey while it is in
 * a mark stack or the mark queue, and otherwise black. The invariant: every white object that is
 * reachable in the snapshot is still reachable from a grey object or a SATB buffer, through white
 * objects only. An incremental cycle takes its snapshot late, in the pause that completes its
 * marking: see gc/incremental.h.
 *
 * Marks are sticky. A marked object is old, and stays black through minor cycles. A full cycle
 * whitens all old objects at once, by switching to the other of the two old marks. */
#pragma once

#include "alloc/pages/heap_arena.h"
#include "base/atomic.h"
#include "base/range.h"

enum mark {
    MARK_FREE = 0,  /* never white, so a stale word cannot lead to a dead object's fields */
    MARK_YOUNG = 1, /* allocated or in an allocation buffer, and not marked since */
    MARK_OLD_A = 2,
    MARK_OLD_B = 4,
    MARK_ALLOCATED_BLACK = 8, /* allocated after the snapshot: black until the sweep, then young */
    MARK_PADDING = 16,        /* after the last slot */
    MARK_GREY = 32,           /* marked, and not yet scanned: see gc/mark/overflow_list.h */
};

/* The states of a cycle. Every transition happens with the world stopped:
 *
 *     IDLE -> SNAPSHOT_MARK ------------------------------> WEAK_PROCESSING -> IDLE
 *     IDLE -> INCREMENTAL_MARK -> INCREMENTAL_REMARK (1+) -> WEAK_PROCESSING -> IDLE
 *
 * The order of the enumerators makes each predicate below one comparison. */
enum gc_state : uint8_t {
    /* No marking is in progress. Spans of the last cycle may still be unswept. */
    GC_STATE_IDLE,
    /* Snapshot-at-the-beginning marking: new objects are allocated black. */
    GC_STATE_SNAPSHOT_MARK,
    /* Every reachable object is black. Markers clear weak references and queue finalizers. */
    GC_STATE_WEAK_PROCESSING,
    /* Incremental-update marking: new objects are white, and the roots have been scanned once. */
    GC_STATE_INCREMENTAL_MARK,
    /* The same, from the first pause that rescans the roots until the snapshot. */
    GC_STATE_INCREMENTAL_REMARK,
};

/* Written only in a pause, so it is constant for a thread in a critical section, and for a marker
 * while it holds work. */
struct phase {
    enum gc_state state; /* written only by phase_set_state */
    bool is_minor;
    bool card_marking_enabled; /* the barrier dirties cards */
    bool verify;
    uint8_t white; /* also what the sweep that follows frees */
    uint8_t old;

    /* The bounds of every span that may hold a white object. Page numbers, since this is a root. */
    size_t first_page, end_page;
};

extern struct phase phase;

/* Only for the state machine in gc/cycle.c. Aborts on a transition that is not in the diagram. */
void phase_set_state(enum gc_state next_state);

/* For a thread that a pause can interrupt: the result may be stale. Pairs with the release store in
 * phase_set_state. */
static inline enum gc_state phase_load_state(void) {
    return AO_char_load_acquire((const unsigned char *)&phase.state);
}

static inline bool phase_is_marking(void) {
    return phase.state != GC_STATE_IDLE;
}

/* Marking is in progress, and its snapshot has not been taken yet. */
static inline bool phase_is_incremental(void) {
    return phase.state >= GC_STATE_INCREMENTAL_MARK;
}

static inline bool phase_is_remark(void) {
    return phase.state == GC_STATE_INCREMENTAL_REMARK;
}

static inline bool phase_is_weak_processing(void) {
    return phase.state == GC_STATE_WEAK_PROCESSING;
}

/* A word as a pointer. No address has any of the top bits, so a program may keep a tag there. */
static inline uintptr_t pointer_strip_tag(uintptr_t word) {
    return word & low_bit_mask(ADDRESS_BITS);
}

static inline uint8_t phase_get_allocation_mark(void) {
    return phase_is_marking() && !phase_is_incremental() ? MARK_ALLOCATED_BLACK : MARK_YOUNG;
}

/* The extra word is for a root that points just past the last object. */
static inline struct range phase_get_heap_bounds(void) {
    return (struct range){phase.first_page << PAGE_SHIFT,
                          (phase.end_page << PAGE_SHIFT) + WORD_SIZE};
}
