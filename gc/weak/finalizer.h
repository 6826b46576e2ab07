/* Finalizer records and their queue. finalizer_thread.h runs them, and finalizer_backlog.h bounds
 * the queue.
 *
 * A record is REGISTERED until a cycle finds its object white after weak references are cleared. It
 * is then PENDING, and its object is a root until a thread dequeues it. All records are searched
 * before any pending object is shaded, so objects that point at each other are all finalized after
 * one cycle. */
#pragma once

#include "base/fork.h"
#include "gc/roots/root_provider.h"

typedef void finalizer_function(void *object, void *argument);

/* Supplies arguments and pending objects. */
extern const struct root_provider finalizer_root_provider;

/* The record's part of dusk_set_finalizer. */
void finalizer_set(const void *object, finalizer_function *function, void *argument);

/* During marking, queues release(block) for the end of the cycle. Otherwise returns false. */
[[nodiscard]] bool finalizer_defer_release(void *block, void (*release)(void *block));

/* Once weak references are cleared: queues the search for dead objects. */
void finalizers_queue_search(void);

/* In the last pause: makes the records that this cycle found ready to run. Returns their count. */
size_t finalizers_make_ready(void);

/* Runs the first ready finalizer on the calling thread. Returns false if there is none. */
bool finalizers_run_next(void);

/* These take no lock. A finalizer that leaves by longjmp is started, but never completed. */
size_t finalizers_get_ready_count(void);
size_t finalizers_get_started_count(void);
size_t finalizers_get_completed_count(void);

/* Records that are registered or pending. */
size_t finalizers_get_record_count(void);

void finalizers_around_fork(enum fork_step step);
