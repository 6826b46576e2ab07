/* Goroutine descriptors: Go's Gs. They come from slabs that are never unmapped, so the collector,
 * sysmon and dumps can iterate over all of them without a lock. */
#pragma once

#include <dusk/goroutine.h>

#include "base/atomic.h"
#include "runtime/sched/stack/stack_pool.h"

enum goroutine_status : uint8_t {
    GOROUTINE_FREE,
    GOROUTINE_NEW, /* has no stack yet */
    GOROUTINE_STARTED,
    GOROUTINE_THREAD,    /* represents an external thread, and is in no slab */
    GOROUTINE_ABANDONED, /* a parent process's: it never runs, and its stack remains a root */
};

enum wait_reason : uint8_t {
    WAIT_NONE,
    WAIT_SEND,
    WAIT_RECEIVE,
    WAIT_NULL_CHANNEL,
    WAIT_SELECT,
    WAIT_SLEEP,
    WAIT_MUTEX,
    WAIT_READ_LOCK,
    WAIT_WRITE_LOCK,
    WAIT_WAITGROUP,
    WAIT_COND,
    WAIT_DESCRIPTOR,
    WAIT_BLOCKING, /* between dusk_blocking_begin and dusk_blocking_end */
    WAIT_REASON_COUNT
};

/* NULL for WAIT_NONE. */
extern const char *const wait_reason_names[WAIT_REASON_COUNT];

enum argument_kind : uint8_t {
    ARGUMENT_POINTER,
    ARGUMENT_INLINE, /* in `copy` */
    ARGUMENT_BLOCK,  /* a copy in a root block, which is freed at the end */
};

constexpr size_t INLINE_COPY_BYTES = 32;

struct argument_copy {
    alignas(16) uintptr_t words[INLINE_COPY_BYTES / WORD_SIZE];
};

/* Describes a wait in progress to the child of a fork, in which the waiter does not exist. It lies
 * in the waiter's frame. */
struct wait_record {
    /* Removes every trace of the wait from the object. is_parked is false if the waiter had been
     * woken. No other thread exists. */
    void (*abandon)(void *object, bool is_parked);
    void *object;
};

/* A value of `pinned_to`: the goroutine's last worker is deciding. See scheduler.c. */
#define PIN_UNDECIDED ((struct machine *)1)

/* A field that names no owner belongs to the goroutine's current owner: its spawner, then each
 * queue that contains it and each machine that runs it. */
struct goroutine {
    /* A switch reads only the first cache line. */
    volatile uintptr_t stack_pointer; /* 0 unless its registers are saved there */
    struct goroutine *next;           /* in a free list or the global queue */
    struct range stack_range;
    struct machine *pinned_to; /* another worker reads it only after acquiring stack_pointer */
    volatile enum goroutine_status status;
    volatile enum wait_reason reason; /* cleared by the waker */
    volatile uint8_t idle_age;        /* see shrink.c */
    volatile uint8_t is_shrinking;    /* sysmon's: see shrink.c */
    bool is_private;
    uint8_t stack_order;
    enum argument_kind argument_kind;
    volatile bool has_wait_record;
    union {
        void (*function)(void *);              /* until it starts */
        const struct wait_record *wait_record; /* while has_wait_record */
        struct dusk_waiters *channel_queue;    /* otherwise, in WAIT_SEND and WAIT_RECEIVE */
    };
    void *argument;

    uint64_t id;
    const char *origin;
    struct slab *slab;               /* constant */
    volatile unsigned scanned_epoch; /* see scan.c */
    uint32_t float_modes;            /* its initial ones */
    union {
        struct argument_copy copy; /* while it is NEW */
        struct {
            struct stack *stack;
            struct dusk_deferred *deferred;
            struct locals *locals;
            uint32_t pin_count;  /* unmatched calls of dusk_pin */
            uint32_t lock_count; /* thread-owned locks that it holds: see pin.h */
        };
    };
} CACHE_ALIGNED;

static inline bool goroutine_is_live(const struct goroutine *goroutine) {
    enum goroutine_status status = goroutine->status;
    return status != GOROUTINE_FREE && status != GOROUTINE_ABANDONED;
}

static inline bool goroutine_needs_pin(const struct goroutine *goroutine) {
    return goroutine->pin_count || goroutine->lock_count;
}

/* Whether a worker may take the ready goroutine: it is new, or its last worker has left its stack.
 */
static inline bool goroutine_is_resumable(const struct goroutine *goroutine) {
    return AO_load_acquire(&goroutine->stack_pointer) || goroutine->status == GOROUTINE_NEW;
}

constexpr size_t SLAB_CAPACITY = 512;

struct slab {
    struct slab *next;            /* constant: each list only grows, at its head */
    struct goroutine *goroutines; /* constant */
    AO_t initialized_count;       /* descriptors from this index on are all zeroes */
    AO_t used_count;              /* descriptors that are live or in a cache */

    volatile unsigned last_run_epoch; /* the last scan_epoch in which a private goroutine ran */

    /* Under the lock of goroutine.c, as are writes of the two counts. */
    struct goroutine *free;
    struct slab *next_partial;
    bool is_partial; /* it is in the list of slabs with free descriptors */
    bool was_unused; /* at the last slab_age, and ever since */
};

/* Goroutines with private stacks have slabs of their own, which a pause does not read. All of
 * these are indexed by is_private. */
extern struct slab *goroutine_slabs[2];

static inline size_t slab_get_extent(const struct slab *slab) {
    return AO_load(&slab->used_count) ? AO_load_acquire(&slab->initialized_count) : 0;
}

/* Includes free descriptors. */
void goroutine_for_each(void (*visit)(struct goroutine *goroutine, void *data), void *data);

/* A processor's free descriptors and ids. */
struct goroutine_cache {
    struct free_goroutines {
        struct goroutine *first;
        unsigned count;
    } free[2];
    uint64_t next_id, end_id;
};

constexpr size_t GOROUTINE_BATCH_COUNT = 128;

/* The caller of the rest is inside the runtime. A cache may be NULL. Allocation aborts if it is out
 * of memory. */
struct goroutine *goroutine_alloc_slow(struct goroutine_cache *cache, bool is_private);
void goroutine_free_slow(struct goroutine_cache *cache, struct goroutine *goroutine);

/* The descriptor has a new id. */
DUSK_INLINE struct goroutine *goroutine_alloc(struct goroutine_cache *cache, bool is_private) {
    if (UNLIKELY(!cache || !cache->free[is_private].first || cache->next_id == cache->end_id))
        return goroutine_alloc_slow(cache, is_private);
    struct free_goroutines *list = &cache->free[is_private];
    struct goroutine *goroutine = list->first;
    list->first = goroutine->next;
    list->count--;
    goroutine->id = cache->next_id++;
    return goroutine;
}

static inline void free_goroutines_push(struct free_goroutines *list, struct goroutine *goroutine) {
    goroutine->next = list->first;
    list->first = goroutine;
    list->count++;
}

static inline void goroutine_free(struct goroutine_cache *cache, struct goroutine *goroutine) {
    goroutine->status = GOROUTINE_FREE;
    goroutine->scanned_epoch = 0;
    if (UNLIKELY(!cache || cache->free[goroutine->is_private].count == 2 * GOROUTINE_BATCH_COUNT))
        goroutine_free_slow(cache, goroutine);
    else
        free_goroutines_push(&cache->free[goroutine->is_private], goroutine);
}

/* For sysmon: releases the slab's pages if it has been unused since the last call. */
void slab_age(struct slab *slab);
