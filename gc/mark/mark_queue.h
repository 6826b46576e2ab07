/* The work that markers share: a LIFO of packets, and below it the overflow list.
 *
 * Marking has drained when the queue is empty and no marker is active. One lock protects both, and
 * a marker is active from the moment it takes a packet until it has returned all its unfinished
 * work. So work is never in transit, except in the SATB buffers, which the last pause flushes.
 *
 * No work is lost and nothing aborts when mmap fails. */
#pragma once

#include "base/fork.h"
#include "gc/mark/packet.h"

/* What markers have done in this cycle. Work is counted in objects and in words scanned. */
struct mark_totals {
    size_t bytes;
    size_t young_bytes; /* the part of bytes that no earlier cycle had marked */
    size_t work, background_work;
    uint64_t assist_time_ns, background_time_ns;
};

/* Reserves the packets that suffice for any cycle. Returns false if mmap fails, and may be called
 * again. */
[[nodiscard]] bool mark_queue_init(void);

/* Returns nullptr if out of memory. A packet is valid until the cycle ends. */
[[nodiscard]] struct packet *mark_queue_allocate_packet(enum packet_kind kind);
void mark_queue_free_packet(struct packet *packet);

void mark_queue_push(struct packet *packet);

/* count is at most PACKET_GREY_CAPACITY. */
void mark_queue_push_greys(const struct grey *greys, size_t count);

/* The fallback for a root that no packet can hold: shades its target through the overflow list. */
void mark_queue_shade_root(uintptr_t word);

/* Only for a task that has one step queued at a time: see packet_pool.h. */
void mark_queue_push_task(mark_task_function *task, uintptr_t cursor);

/* For tasks of which any number may be queued. Returns false if out of memory. */
[[nodiscard]] bool mark_queue_try_push_task(mark_task_function *task, uintptr_t cursor);

/* In a pause: hides the queued packets from markers until mark_queue_release. A task must keep the
 * queue from draining meanwhile. mark_queue_release does nothing if no packet is held. */
void mark_queue_hold(void);
void mark_queue_release(void);

/* Returns nullptr if there is no work. With becomes_active, taking a packet makes the caller active
 * until mark_queue_leave. */
struct packet *mark_queue_take(bool becomes_active);
void mark_queue_leave(const struct mark_totals *marker_totals);

/* For a mutator that has flushed its SATB buffer. It does not count as active, since with more
 * threads than cores some mutator nearly always would. It is in a critical section instead, so the
 * last pause still waits for it. */
void mark_queue_add_totals(const struct mark_totals *marker_totals);

/* These three take no lock, so the result may be stale. */
bool mark_queue_is_empty(void);
bool mark_queue_is_drained_hint(void);
size_t mark_queue_get_work_done(void);

/* Only while the queue is drained. */
size_t mark_queue_get_marked_bytes(void);

struct mark_totals mark_queue_get_totals(void);
bool mark_queue_is_drained(void);

/* For a drained queue: returns the cycle's totals, and frees every packet. */
struct mark_totals mark_queue_end_cycle(void);

/* Unmaps the packets that recent cycles did not need. */
void mark_queue_trim(void);
size_t mark_queue_get_mapped_bytes(void);

void mark_queue_around_fork(enum fork_step step);
