/* Explicit freeing of conservative and atomic blocks, for libgc's clients.
 *
 * To the collector a freed block is ordinary garbage, and its mark does not change. Until the next
 * cycle begins, which may find it dead, it is also on a free list of the thread that freed it.
 * Reusing it does not count as allocation, so a program that frees all its blocks needs no cycle.
 * A thread lists only a few large blocks, and returns the pages of the rest to the page heap.
 */
#pragma once

#include "gc/heap/mutator.h"

/* Returns false, and does nothing, unless object is the start of a conservative or atomic block. */
bool explicit_free_release(void *object) PRIVATE_EXPORT(explicit_free_release);

/* Returns a freed block of at least size bytes, zeroed if it is conservative, or nullptr. */
[[nodiscard]] void *explicit_free_reuse(enum span_kind kind, size_t size)
    PRIVATE_EXPORT(explicit_free_reuse);

/* Exact for the calling thread. Each other thread's part may lag by 64 KiB. */
struct explicit_free_totals explicit_free_get_totals(void) PRIVATE_EXPORT(explicit_free_get_totals);
