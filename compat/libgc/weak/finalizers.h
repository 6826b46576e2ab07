/* Finalizers, in libgc's orders. They run on the client's own threads as those allocate, which also
 * bounds the queue.
 *
 * At the end of marking, the referents of each unmarked object with an ordered finalizer are
 * marked. The finalizable objects that are still unmarked are then ready, and are roots until their
 * finalizers run. */
#pragma once

#include <dusk/trace.h>

#include "gc/heap/span.h"

void finalizers_report_roots(dusk_tracer *tracer);

/* In the client's end_marking callback. */
void finalizers_find_ready(dusk_tracer *tracer);

/* Runs the ready finalizers, or calls the client's notifier. Returns whether any has started. */
bool finalizers_run_or_notify(void);

/* Under the lock, after the pause that called finalizers_find_ready. */
void finalizers_end_cycle(void);

/* Finalizers often release something scarcer than memory, so registering many starts a cycle. */
void finalizers_start_cycle_if_due(void);

/* Reports what the object points at, except for pointers into `ignored`. */
void finalizers_report_referents(struct slot slot, struct range ignored, dusk_tracer *tracer);
