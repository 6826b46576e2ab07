/* Sweeping: lazily as allocation needs spans, and in the background. A cycle does not start until
 * the previous cycle's sweep has ended. */
#pragma once

#include "gc/heap/span_lists.h"

/* In the last pause of a cycle. Returns the number of spans to sweep. */
size_t sweep_begin(void);

/* The spans that are unswept or being swept. */
size_t sweep_count_remaining(void);

/* Sweeps for about WORK_SLICE_NS. Takes the caller's work lock. Returns false if it found no span.
 */
bool sweep_run_slice(void);

/* The caller of these two holds its work lock. */

/* Sweeps until the page heap retains size bytes, or for a time that is proportional to size. */
void sweep_reclaim_pages(size_t size);

/* Returns a span with free slots, which the caller may allocate from until marking next ends, or
 * nullptr if out of memory. */
[[nodiscard]] struct gc_span *sweep_acquire_span(unsigned span_class);
