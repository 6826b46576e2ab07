/* The client: a layer above the collector that takes part in pauses. The only one is the libgc
 * compatibility layer, in compat/libgc/. The other files of this directory are the calls that it
 * needs beyond the public API.
 *
 * libgc's programs rely on three properties that dusk does not otherwise have:
 *
 * - A collection happens only inside a call to the collector: gc_policy.has_synchronous_pauses.
 * - A lock excludes collections. The world lock serves as that lock.
 * - A weak link is read without a barrier. That is sound if the pause that clears links has
 *   rescanned the roots and every written conservative object, as it does while one exists. */
#pragma once

#include "gc/mark/tracer.h"
#include "gc/roots/module_roots.h"

/* Each function runs under the world lock, on the thread that takes the pause. */
struct gc_client {
    /* These two bracket each attempt to stop every thread. after_stop reports roots for this pause
     * only, and its `tracer` is NULL if the attempt failed. */
    void (*before_stop)(void);
    void (*after_stop)(dusk_tracer *tracer);

    /* These two follow after_stop, and bracket the resumption of the threads. */
    void (*before_resume)(void);
    void (*after_resume)(void);

    /* Before a cycle that the program has not requested. It may veto the cycle. */
    bool (*allows_paced_cycle)(void);

    globals_filter *filter_globals;

    /* No cycle begins or ends while it is nonzero. */
    const volatile int *disable_count;

    /* Each time that the roots are read: reports those that outlast the pause. */
    void (*report_roots)(dusk_tracer *tracer);

    /* Every reachable object is marked. The objects that this reports survive too. */
    void (*end_marking)(dusk_tracer *tracer);
};

/* For client_install, under the world lock. `conservative_object` becomes a root. */
void client_register(const struct gc_client *callbacks, void *conservative_object);

/* For a client's end_marking. Draining marks all that is reachable from the words reported so far.
 */
bool client_is_unmarked(uintptr_t address) PRIVATE_EXPORT(client_is_unmarked);
void client_drain_mark_queue(void) PRIVATE_EXPORT(client_drain_mark_queue);

/* In the last pause, once marking has drained. It has drained again on return. */
void client_end_marking(void);

/* The caller of these two holds the world lock. */
bool client_allows_paced_cycle(void);
void client_observe_stops(bool is_enabled);
