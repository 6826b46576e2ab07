/* libc's malloc and free adapted to dusk's API, for workloads that DISCARD all their garbage.
 * Its latencies are a lower bound: the cost of the same requests without a collector. */
#pragma once

#include "bench/implementations/malloc.h"
#include "bench/implementations/unbarriered_stores.h"

#define DUSK_NEW(type) ((type##_object *)no_gc_new(sizeof(type##_object)))
#define DUSK_NEW_REFS(T, count) ((T *const *)no_gc_new((count) * sizeof(T *)))
#define dusk_new_bytes checked_malloc
#define dusk_collect() ((void)0)
#define DISCARD(object) free((void *)(object))
#define implementation_park(count, private_stacks) ((size_t)0)
#define no_gc_new(size) memset(checked_malloc(size), 0, size)
