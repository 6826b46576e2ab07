/* Assists: the marking, sweeping and scavenging that a mutator does in proportion to its
 * allocation, in short slices. None of these waits for another thread or takes a pause.
 *
 * `upcoming_bytes` is the size of a large object that the caller is about to allocate, and
 * `total_bytes` is trigger_counters.total_bytes with that object included. The caller holds no
 * lock. */
#pragma once

#include "base/common.h"

/* A mutator reports its allocation, and assists, once in this many bytes. */
static constexpr size_t ASSIST_INTERVAL_BYTES = 32 * KIB;

/* With `is_unconditional`, it marks even if marking is on schedule. */
void assist_mark(size_t total_bytes, size_t upcoming_bytes, bool is_unconditional);
void assist_sweep(size_t total_bytes, size_t upcoming_bytes);

/* Releases free pages while resident memory exceeds GOMEMLIMIT. */
void assist_scavenge(size_t upcoming_bytes);
