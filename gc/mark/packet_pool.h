/* The memory for packets, mapped in chunks as a cycle needs it.
 *
 * Grey objects and roots have a fallback when mmap fails (overflow_list.h), but a mark task has
 * none. So the last packets are reserved for tasks. A task has one step queued at a time, and the
 * number of concurrent tasks is a small constant, so the reserve cannot be exhausted.
 *
 * The caller holds the mark queue's lock, unless a function says otherwise. */
#pragma once

#include "gc/mark/packet.h"

/* Maps the chunks that are never unmapped. Returns false if mmap fails, and may be called again. */
[[nodiscard]] bool packet_pool_init(void);

/* Returns nullptr if only the reserve is left and mmap fails. */
[[nodiscard]] struct packet *packet_pool_try_allocate(enum packet_kind kind);

/* Uses the reserve if necessary. */
struct packet *packet_pool_allocate_task(void);

void packet_pool_free(struct packet *packet);

/* At the end of a cycle: frees every packet. */
void packet_pool_reset(void);

struct packet_chunk;

/* Removes the chunks that recent cycles did not need. The caller releases the lock before it passes
 * them to packet_pool_unmap_chunks. */
struct packet_chunk *packet_pool_take_spare_chunks(void);
void packet_pool_unmap_chunks(struct packet_chunk *chunks);

/* Excludes the permanent chunks, which are mostly untouched. Needs no lock. */
size_t packet_pool_get_mapped_bytes(void);
