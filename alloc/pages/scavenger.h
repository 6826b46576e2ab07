/* The scavenger releases free pages to the OS.
 *
 * The retention limit is a few megabytes, plus an eighth of the bytes in use, plus the retention
 * budget. Pages beyond it are released as they are freed, so a single burst is returned
 * immediately, without a thread. Released pages that are soon refaulted raise the budget, and pages
 * that then stay unused for a second lower it.
 *
 * Without a background thread, nothing lowers the budget of an idle program. It is then capped at a
 * constant plus the bytes in use. */
#pragma once

#include "base/fork.h"

/* Whether a background thread calls scavenger_release_excess periodically. Atomic; written by the
 * thread that starts it, and by that thread as it exits. */
extern AO_t scavenger_has_thread;

/* Releases the bytes over the retention limit, if they are enough to amortize a system call. */
void scavenger_after_change(void);

/* Emits the bytes in use to the trace, if they have changed significantly. scavenger_after_change
 * does this too. */
void scavenger_trace_pages(void);

/* The collected heap will soon grow to size bytes, so free pages up to that are retained. */
void scavenger_expect_collected(size_t size);

/* Decays the retention budget if that is due. Then releases up to about max_bytes of the excess
 * over the retention limit, and returns the amount. */
size_t scavenger_release_excess(size_t max_bytes);

size_t scavenger_release_all_but(size_t pad_bytes);

static inline size_t scavenger_release_all(void) {
    return scavenger_release_all_but(0);
}

/* Whether further decay may release pages. */
bool scavenger_has_budget(void);

void scavenger_handle_fork(enum fork_step step);
