/* Marking in short slices. Workers, assists and pauses all mark through mark_run_slice. */
#pragma once

#include "gc/heap/work_slice.h"
#include "gc/mark/marker.h"

/* Reserves one marker and the mark queue's packets, so that a cycle can complete when mmap fails.
 * Returns false if out of memory, and may be called again. */
[[nodiscard]] bool mark_init(void);

/* Marks until duration_ns has elapsed, the queue is empty or a pause is pending. Takes the caller's
 * work lock, and holds no work when it returns. Returns false if it found no work. */
bool mark_run_slice(uint64_t duration_ns);

/* For a pause: marks until the queue has drained, or returns false at deadline_ns. */
bool mark_drain_until(uint64_t deadline_ns);

/* Whether no background worker has begun a slice recently. */
bool mark_are_workers_stalled(void);

/* Shades up to PACKET_WORD_CAPACITY words, and queues the objects that turn grey. Takes the
 * caller's work lock. The caller is in a critical section, or has stopped the world. */
void mark_shade_words(const uintptr_t *words, size_t count);
