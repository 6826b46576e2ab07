/* Weak references.
 *
 * Until marking has drained, a read shades the referent, which so becomes part of the snapshot. The
 * pause that finds marking drained enters GC_STATE_WEAK_PROCESSING: from then on a white object is
 * dead, and a read returns NULL for it. Markers then clear those references, and only after that
 * resurrect finalizable objects. All of this is concurrent, and a later pause ends the cycle. */
#pragma once

#include <dusk/lifetime.h>

#include "gc/heap/mutator.h"

/* `weak` is a new KIND_WEAK object of MIN_SLOT_BYTES bytes. */
void weak_init(dusk_weak *weak, const void *referent);

/* The read barrier for a weak word. The caller is in a critical section. */
uintptr_t weak_read(struct mutator *self, const AO_t *weak_word);

/* In the pause that enters GC_STATE_WEAK_PROCESSING: collects the spans to clear. */
void weak_prepare_clearing(void);

/* After that: queues the clearing, whose last task calls finalizers_queue_search. */
void weak_queue_clearing(void);
