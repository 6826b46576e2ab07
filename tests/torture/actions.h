/* The actions that a worker runs between graph mutations. Each verifies the data that it accesses.
 */
#pragma once

#include "gc/stress/graph.h"

enum action {
    ACTION_BLOCK,
    ACTION_HUGE,
    ACTION_CHANNEL,
    ACTION_SPAWN,
    ACTION_FORK,
    ACTION_PLUGIN,
    ACTION_SIGNAL,
    ACTION_COUNT
};

/* The number of completed actions of each kind. */
extern atomic_size_t action_counts[ACTION_COUNT];

/* malloc_blocks.c: malloc blocks that are passed between threads. */
void blocks_exchange_block(struct worker *self);
void blocks_allocate_huge(struct worker *self);
void blocks_check_all(void);

/* goroutines.c. These may block. */
void goroutines_create_channels(void);
void goroutines_exchange_reference(struct worker *self);
void goroutines_spawn_echo(struct worker *self);
void goroutines_wait_randomly(struct worker *self);

/* process.c */
void process_fork_and_check(struct worker *self);
void process_use_plugin(struct worker *self);

/* signals.c: a signal handler moves references between roots. */
void signals_install_handlers(void);
void signals_exchange_reference(struct worker *self);

/* Calls `work` with an alternate signal stack, with every signal masked, or with neither. */
void signals_run_with_random_setup(struct worker *self, void (*work)(struct worker *self));

/* Move the references in the channels and the handler's roots into the graph. No worker may be
 * running. */
void goroutines_drain_channels(struct worker *self);
void signals_drain_roots(struct worker *self);
