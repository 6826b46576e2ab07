/* A client's access to the collected heap. */
#pragma once

#include "gc/heap/span.h"

/* Allocates a conservative or atomic slot of 1 to MAX_SMALL_BYTES bytes under the world lock,
 * without advancing a cycle. Returns NULL if memory is exhausted. */
[[nodiscard]] void *client_allocate_locked(enum span_kind kind, size_t size)
    PRIVATE_EXPORT(client_allocate_locked);

/* The result's span is NULL unless `address` is in an allocated object. */
struct slot client_find_slot(const void *address) PRIVATE_EXPORT(client_find_slot);

/* The start of that object, or NULL. The object may be dead, and its span may be destroyed
 * concurrently. */
void *client_find_base(const void *address) PRIVATE_EXPORT(client_find_base);

/* The size of the slot for an untyped block of 1 to MAX_SMALL_BYTES bytes. */
size_t client_get_slot_size(size_t size) PRIVATE_EXPORT(client_get_slot_size);

/* Whether the cycle that is marking, or else the last, has marked the object. */
bool client_is_marked(struct slot slot) PRIVATE_EXPORT(client_is_marked);

/* Visits every span, after completing the sweep. The caller holds the world lock. */
void client_for_each_span(bool (*visit)(struct gc_span *span, void *argument), void *argument)
    PRIVATE_EXPORT(client_for_each_span);

struct client_heap_stats {
    size_t resident_bytes, used_bytes, released_bytes;
    size_t total_bytes;       /* ever allocated */
    size_t cycle_start_bytes; /* total_bytes as the last cycle began */
    size_t worker_count;
};

/* Takes no lock, so the fields may be from slightly different moments. */
struct client_heap_stats client_get_heap_stats(void) PRIVATE_EXPORT(client_get_heap_stats);
