/* A model of the collected heap, in malloc memory that the collector does not scan. Each object
 * has a record that says where it is, what it holds and what each of its slots points at. */
#pragma once

#include <dusk.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support/require.h"
#include "support/rng.h"

enum { PAIR_SLOTS = 2 };

/* The start of every typed object that DUSK_COPY works on. */
struct pair {
    DUSK_PTR(void) slots[PAIR_SLOTS];
};

enum kind { SMALL, WIDE, MIXED, HUGE_TYPED, REFS, BYTES, TINY, WEAK, CONSERVATIVE };

struct model {
    struct model *next;
    enum kind kind;
    uint64_t id;
    uintptr_t hidden_address;
    size_t size, slot_count; /* the slots come first, and a pattern made from the id follows */
    struct model *weak_target;
    uint64_t audit;
    bool has_finalizer;
    atomic_bool finalized;
    atomic_bool
        is_reported_dead; /* the collector has finalized it, or cleared a weak reference to it */
    pthread_mutex_t lock; /* protects the slots and edges */
    struct model *edges[];
};

/* `pointer` is to any byte of the object. */
struct ref {
    void *pointer;
    struct model *model;
};

/* Whether some objects are conservative. */
extern bool model_has_conservative;

/* Whether system call failures are injected. If so, a call that returns nullptr is retried. */
extern bool model_expects_failures;

#define MODEL_RETRY_ALLOCATION(call)         \
    __extension__({                          \
        void *allocation;                    \
        while (!(allocation = (call)))       \
            REQUIRE(model_expects_failures); \
        allocation;                          \
    })

struct ref model_new(struct rng *rng);
struct ref model_new_weak(struct ref target);
void model_add_finalizer(struct ref ref);

/* Checks the object against its record, and returns its start. */
void *const *model_check(struct ref ref);

/* The holder is locked for these. */
struct ref model_load(struct ref holder, size_t slot);
void model_store(struct ref holder, size_t slot, struct ref value);

struct ref model_follow_weak(struct ref weak);

struct audit {
    size_t objects, finalized, cleared;
};

/* With no other thread mutating: checks all that the roots reach, prunes the graph to a bounded
 * size, and frees the records of the rest. */
struct audit model_audit(const struct ref *roots, size_t count);

/* For the child of a fork: leaves the lock free, and returns whether it was held. */
bool model_reset_lock(pthread_mutex_t *lock);
