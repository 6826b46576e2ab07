/* Workers mutate a shared graph at random, and check every object that they access against the
 * model. */
#pragma once

#include "model.h"

enum { GRAPH_LOCAL_COUNT = 4, GRAPH_WEAK_COUNT = 16, GRAPH_MAX_WORKERS = 8 };

/* It is on the stack of its thread or goroutine. */
struct worker {
    struct rng rng;
    struct ref locals[GRAPH_LOCAL_COUNT];
    struct ref weak_references[GRAPH_WEAK_COUNT];
};

static inline bool one_in(struct worker *self, size_t count) {
    return rng_next_below(&self->rng, count) == 0;
}

void graph_start(void);

/* One random change. It never waits on the scheduler. */
void graph_step(struct worker *self);

struct ref *graph_pick_local(struct worker *self);

/* Usually stores ref in an empty slot instead of dropping it, so that the graph grows. */
void graph_insert(struct worker *self, struct ref ref);

/* Calls work while the other workers keep references on this worker's stack, and in its
 * thread-locals. One worker at a time may use a worker_index. */
void graph_run_with_shared_roots(struct worker *self, size_t worker_index,
                                 void (*work)(struct worker *self));

/* With no worker running. References in their locals are ignored. */
struct audit graph_audit(void);

/* In a child: drops what the parent's other threads were changing, and audits the rest. */
void graph_recover_from_fork(void);

pthread_t graph_start_thread(void *(*function)(void *), void *argument);
