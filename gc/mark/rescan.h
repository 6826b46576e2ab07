/* Rescanning black objects whose pointers may have changed. */
#pragma once

#include "gc/mark/marker.h"

/* Pushes the parts of span's black objects that lie in range. An object that has just turned black
 * may be scanned twice. Returns the work done. */
size_t rescan_queue_range(struct marker *marker, struct gc_span *span, struct range range);

/* A trace function scans its whole object, so adjacent ranges push that object once. Call this
 * before each series of such ranges, which come in address order and from one marker at a time. */
void rescan_begin_series(void);

/* Queues a task that calls the trace function of every black object that has one.
 *
 * What a trace function reports can change without a pointer store, as when a length is raised over
 * a word that was stored long before. A snapshot retains that word's target by another path, but
 * incremental update would miss it. */
void rescan_queue_traced_objects(void);
