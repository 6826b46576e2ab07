/* Stopping the world: the stopper's side of handshake.h. */
#pragma once

#include "gc/threads/signals/signal_numbers.h"
#include "gc/threads/thread.h"

enum stop_scope {
    STOP_MUTATORS, /* threads that allocate or use the barrier */
    STOP_ALL,      /* every thread that may hold a root */
};

/* Called under world_lock, in this order, for each attempt at STOP_ALL. */
struct stop_observer {
    void (*before_stop)(void);
    void (*after_stop)(bool is_complete);
    void (*before_resume)(void);
    void (*after_resume)(void);
};

/* The caller holds world_lock. */
void world_set_stop_observer(const struct stop_observer *observer);

/* The caller of the next four is inside pause_with_locks. */

/* Returns false, at once and without stopping any thread, while one that made an earlier attempt
 * time out has still not acknowledged. Such a call is no pause, and needs no world_resume. */
[[nodiscard]] bool world_can_stop(enum stop_scope scope);

/* Returns false if some thread has not stopped or may have been missed: nothing may then be freed.
 * That is normal, and the caller retries later. world_resume follows in either case. */
[[nodiscard]] bool world_stop(enum stop_scope scope);
void world_resume(void);

/* Before world_resume: counts an attempt as failed although world_stop returned true. */
void world_abandon_stop(void);

/* Whether the last attempt failed. These two are hints, for any thread. */
bool world_is_failing(void);

/* Whether attempts have failed for so long that a caller should stop waiting for a cycle. */
bool world_has_timed_out(void);
