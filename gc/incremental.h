/* Marking by incremental update, for the cycles that cannot preserve a snapshot: those with
 * conservative objects, whose overwritten pointers no barrier sees, and those of
 * collector=insertion.
 *
 * The invariant is Dijkstra's. A pointer from a black object to a white one is in a mutator's
 * barrier buffer, on a dirty page (dirty_pages.h) or behind a trace function. Roots have no
 * barrier, so marking is complete only when one remark pause has rescanned them all, flushed the
 * buffers, rescanned the dirty pages, and drained. That pause is the cycle's snapshot, and from
 * there the cycle continues like any other.
 *
 * Until then new objects are allocated white, so that only survivors are scanned. A stale word can
 * blacken a slot before it is allocated, so even a store into a new object takes the barrier.
 *
 * A remark pause that exceeds its budget resumes the world. Its grey objects are marked
 * concurrently, and precleaning passes rescan dirty pages for as long as they get shorter. Each
 * later pause has a larger budget, and the last has no limit.
 *
 * The caller of these holds the world lock. */
#pragma once

#include "gc/mark/mark_queue.h"

/* In the first pause: before any work is queued, and after the roots are. */
void incremental_begin(bool tracks_writes);
void incremental_queue_initial_pass(void);

/* Marking has drained. Returns true if it has queued a precleaning pass, which precedes the pause.
 */
bool incremental_try_preclean(void);

/* The world is stopped, with its roots prepared, and marking has drained. Queues everything that
 * may have changed, and returns the deadline of the pause. */
uint64_t incremental_begin_remark(void);

/* Returns the bytes that were marked only because mutators ran during marking. Those objects
 * replaced others that were marked already, so they do not add to the live size. */
size_t incremental_end(const struct mark_totals *totals);
