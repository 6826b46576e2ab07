/* Conservative objects have no barrier, so the collector asks the kernel which of their pages are
 * dirty. A pass takes those pages, write-protects them again, and then rescans their black objects.
 * The invariant:
 *
 *     a black conservative object points to a white object only from a page that counts as dirty,
 *     or that a pass has taken and is about to rescan.
 *
 * It also holds between cycles, with old for black, so a pass replaces the card scan of a minor
 * cycle for these objects. Without write tracking, a pass takes every page. pinned_pages.h says
 * when a page counts as dirty although the kernel reports it clean.
 *
 * A marker may blacken an object just as a pass inspects it. If the marker read a field before the
 * write that dirtied the page, uffd_wp_take_dirty_pages makes its mark visible to the pass.
 *
 * The unit of tracking is a chunk of one huge page that holds any conservative span. A chunk that
 * is not written while it is protected then remains one huge page. */
#pragma once

#include "base/common.h"

/* The previous pass has drained. Does nothing if there is no conservative span. */
void dirty_pages_queue_pass(bool uses_tracking);

/* In the first pause of a tracked cycle, after the roots are queued. Holds the mark queue until
 * every page is protected, since an object that turned black before would be scanned twice. */
void dirty_pages_queue_first_pass(void);

/* The time that the last pass spent in the kernel, which is proportional to the heap size. */
uint64_t dirty_pages_get_kernel_time_ns(void);
