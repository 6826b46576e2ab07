/* The decay pass, about once a second: caches are flushed, so that none holds memory for past
 * demand, and the scavenger decays its retention budget.
 *
 * It runs in the allocator's slow paths. A process that is already multithreaded, and has a large
 * enough heap, also gets a background thread that runs it while the program sleeps. That thread
 * exits when the program is idle. */
#pragma once

#include "base/fork.h"

/* May start a thread, so the caller holds no lock and its mcache is consistent. free never calls
 * it, because libc calls free under locks that pthread_create takes. caller is the return address
 * of the allocation call. */
void decay_poll(uintptr_t caller);

/* Waits for a pass in progress, flushes the caches, and releases all but pad_bytes of free
 * pages. */
void decay_trim(size_t pad_bytes);

void decay_handle_fork(enum fork_step step);
