/* Inspecting collected objects. */
#ifndef DUSK_INSPECT_H
#define DUSK_INSPECT_H

#include <dusk/internal/api.h>

/* The start of the object that `pointer` points into, or NULL for an address outside the collected
 * heap. For a byte block under 16 bytes it is the start of the 16-byte block that it shares.
 * `pointer` must not point at a dead object.
 * Effects: none. */
DUSK_API void *dusk_base_of(const void *pointer);

/* The object's usable size from that start, which is at least the requested size, or 0 outside the
 * collected heap.
 * Effects: none. */
DUSK_API size_t dusk_size_of(const void *pointer);

/* The usable size of a byte block or an array of `size` bytes. Effects: none. */
DUSK_API size_t dusk_rounded_size(size_t size);

struct dusk_object {
    void *start;
    size_t size;
    const char *type; /* its name, or a description such as "byte block" */
};

/* Collects, and then calls `visit` for each surviving object until it returns false. Meanwhile
 * collection is disabled, other threads keep running, and `visit` may allocate. If collection is
 * already disabled, it visits the survivors of the last cycle.
 * Effects: collects. */
DUSK_API void dusk_walk_heap(bool (*visit)(const struct dusk_object *object, void *argument),
                             void *argument);

#endif
