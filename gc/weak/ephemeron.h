/* Ephemerons.
 *
 * A marker that scans a pair shades its value if its key is not white. Otherwise the pair becomes
 * pending: it joins a list for the key's slot, and the key's span is watched, so that markers call
 * ephemerons_release for each object that they mark there. A chain of any length takes linear time.
 *
 * Another marker may mark the key just as the watch begins. So once marking drains, a rescan checks
 * every pending pair again, and weak processing begins only at a fixpoint: after a rescan during
 * which nothing was marked. The pairs that are still pending are then broken. */
#pragma once

#include <dusk/lifetime.h>

#include "gc/mark/mark.h"

/* `pair` is a new KIND_EPHEMERON object. */
void ephemeron_init(dusk_ephemeron *pair, const void *key, uintptr_t value);

/* The world is stopped, and marking has drained. Returns true at the fixpoint, and otherwise queues
 * a rescan. */
bool ephemerons_check_fixpoint(void);

/* In the pause that enters GC_STATE_WEAK_PROCESSING: queues the breaking of pending pairs, whose
 * last task calls weak_queue_clearing. */
void ephemerons_queue_breaking(void);
