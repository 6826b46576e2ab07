/* The mutator record: the collector's counterpart of mcache. Each thread that allocates or uses the
 * barrier has one. When the thread exits, the next thread to attach inherits the record and its
 * allocation buffers. */
#pragma once

#include "base/sanitizers.h"
#include "gc/heap/span.h"
#include "gc/threads/critical_section.h"
#include "gc/threads/thread.h"

constexpr size_t SATB_BUFFER_CAPACITY = 256;

/* Where the next allocation buffer of a span class comes from. */
struct refill_cursor {
    struct gc_span *span; /* reset as marking ends */
    uint64_t free_mask;   /* a bit for each free slot from window_index on */
    uint16_t window_index;
    uint16_t next_index; /* where the search for the next window begins */
    bool is_open;        /* the class is in open_classes */
};

/* See explicit_free.h. */
struct explicit_free_lists {
    bool is_valid; /* cleared whenever a cycle begins */
    size_t large_count;
    uintptr_t heads[2][CLASS_COUNT];
};

struct explicit_free_totals {
    AO_t freed_bytes, reused_bytes;
};

/* Written by its thread in a critical section, and by pauses, unless a field says otherwise. */
struct mutator {
    struct dusk_mutator fast;

    /* Under world_lock. */
    struct mutator *next;
    bool *thread_barrier; /* its thread's dusk_thread_barrier, or nullptr if it has no thread */

    size_t unreported_bytes; /* allocated, and not yet reported to the pacer */
    AO_t last_paced_ns;      /* atomic: workers read it */

    /* See gc/barrier/satb_buffer.h. */
    size_t satb_count;
    uintptr_t satb_buffer[SATB_BUFFER_CAPACITY];

    /* The span classes that have been refilled, so that a pause need not visit every class. */
    size_t open_class_count;
    uint16_t open_classes[DUSK_SPAN_CLASS_COUNT];
    struct refill_cursor refill_cursors[DUSK_SPAN_CLASS_COUNT];

    bool is_sample_pending[DUSK_SPAN_CLASS_COUNT]; /* see samples.c */

    struct explicit_free_lists free_lists;
    struct explicit_free_totals unreported_free_totals; /* written only by its thread */
};

/* Upward calls to gc/, made as a thread attaches. */
struct mutator_hooks {
    bool (*try_start_collector)(void); /* returns false if out of memory */
    void (*start_workers)(void);
};

/* From a constructor. */
void mutator_set_hooks(const struct mutator_hooks *hooks);

/* Each starts the collector if necessary. If out of memory, the first returns nullptr and the
 * second aborts. The caller holds no ranked lock. */
[[nodiscard]] struct mutator *mutator_try_attach(void);
struct mutator *mutator_attach(void);

static inline bool mutator_is_attached(void) {
    return dusk_thread_mutator != &detached_mutator;
}

static inline struct mutator *mutator_get_current(void) {
    return LIKELY(mutator_is_attached()) ? CONTAINER_OF(dusk_thread_mutator, struct mutator, fast)
                                         : mutator_attach();
}

/* A sanitizer cannot see the inline barrier's store, or where a signal interrupted it. For
 * incremental marking, see gc/incremental.h. */
static inline bool mutator_needs_slow_barrier(void) {
    return phase.verify || sanitizer_is_active || phase_is_incremental();
}

/* Counts memory of span that has just been allocated, and extends the range for which the barrier
 * is elided. The caller is in a critical section. */
static inline void mutator_record_allocation(struct mutator *self, const struct gc_span *span,
                                             uintptr_t start, size_t size) {
    self->unreported_bytes += size;
    if (!span->scan_descriptor || mutator_needs_slow_barrier())
        return;
    struct dusk_mutator *fast = &self->fast;
    if (fast->new_range_start + fast->new_range_size != start) {
        fast->new_range_start = start;
        fast->new_range_size = 0;
    }
    fast->new_range_size += size;
}

/* The caller of the rest holds world_lock. */

extern struct mutator *mutator_records;

#define FOR_EACH_MUTATOR(mutator) \
    for (struct mutator *mutator = mutator_records; (mutator); (mutator) = (mutator)->next)

void mutator_detach(struct thread *thread);

/* The caller of the rest has also stopped the world. */

/* Returns the sum of every unreported_bytes, and resets them. */
size_t mutators_take_unreported_bytes(void);

/* These two take effect in mutators_update_barriers. barrier_bits are the DUSK_BARRIER_ flags that
 * apply during marking. */
void mutators_set_marking_barrier(unsigned barrier_bits);
void mutators_set_card_table(unsigned char *cards);

/* After each change to `phase`. */
void mutators_update_barriers(void);
