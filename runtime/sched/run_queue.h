/* Run queues. See run_queue.c. */
#pragma once

#include "runtime/sched/goroutine.h"

constexpr unsigned RUN_QUEUE_CAPACITY = 256;

struct run_queue {
    struct goroutine *next; /* runs before the ring, while its data is still in the cache */
    volatile unsigned head, tail;
    bool allows_stealing; /* constant */
    struct goroutine *ring[RUN_QUEUE_CAPACITY];
};

/* Any thread may call these, and the results are hints. */
static inline unsigned run_queue_get_length(const struct run_queue *queue) {
    unsigned head = AO_int_load_acquire(&queue->head);
    return AO_int_load(&queue->tail) - head;
}

static inline bool run_queue_ring_is_empty(const struct run_queue *queue) {
    return !run_queue_get_length(queue);
}

static inline bool run_queue_is_empty(const struct run_queue *queue) {
    return run_queue_ring_is_empty(queue) && !AO_ptr_load(&queue->next);
}

extern AO_t global_queue_length;

static inline bool global_queue_is_empty(void) {
    return !AO_load(&global_queue_length);
}

void global_queue_push(struct goroutine *goroutine);

/* Removes the first goroutine that is pinned and resumable, or returns NULL. Successive calls
 * examine each unpinned goroutine once. */
struct goroutine *global_queue_take_pinned(void);

/* Spins for duration_ns, or until the global queue is not empty. */
void global_queue_spin_wait(uint64_t duration_ns);

/* In a child process. */
void global_queue_reset(void);

/* The caller of the rest owns `queue`. */

/* Moves half of a full ring to the global queue. */
void run_queue_overflow(struct run_queue *queue);

static inline void run_queue_push(struct run_queue *queue, struct goroutine *goroutine) {
    unsigned tail = queue->tail;
    if (UNLIKELY(tail - AO_int_load_acquire(&queue->head) == RUN_QUEUE_CAPACITY))
        run_queue_overflow(queue);
    AO_ptr_store(&queue->ring[tail % RUN_QUEUE_CAPACITY], goroutine);
    AO_int_store_release(&queue->tail, tail + 1);
}

/* Returns false if the slot is occupied. */
static inline bool run_queue_offer_next(struct run_queue *queue, struct goroutine *goroutine) {
    if (AO_ptr_load(&queue->next))
        return false;
    AO_ptr_store_release(&queue->next, goroutine);
    return true;
}

static inline struct goroutine *run_queue_take_next(struct run_queue *queue) {
    struct goroutine *goroutine = AO_ptr_load(&queue->next);
    if (goroutine && queue->allows_stealing)
        return AO_swap_full(&queue->next, nullptr);
    AO_ptr_store(&queue->next, nullptr);
    return goroutine;
}

DUSK_INLINE struct goroutine *run_queue_pop(struct run_queue *queue) {
    struct goroutine *goroutine = run_queue_take_next(queue);
    if (goroutine)
        return goroutine;
    for (unsigned head; (head = AO_int_load(&queue->head)) != queue->tail;) {
        goroutine = queue->ring[head % RUN_QUEUE_CAPACITY];
        if (!queue->allows_stealing)
            AO_int_store(&queue->head, head + 1);
        else if (!AO_int_compare_and_swap_release(&queue->head, head, head + 1))
            continue;
        return goroutine;
    }
    return nullptr;
}

/* Moves every goroutine to the global queue. */
void run_queue_flush(struct run_queue *queue);

/* Moves up to `max_count` from the global queue to the ring, leaving other processors their share.
 */
void run_queue_take_global(struct run_queue *queue, size_t max_count, size_t consumer_count);

/* These two fill an empty queue, and return whether they did. The first takes half of the victim's
 * ring. The second takes its next goroutine, if that is still `expected`. */
bool run_queue_steal(struct run_queue *queue, struct run_queue *victim);
bool run_queue_steal_next(struct run_queue *queue, struct run_queue *victim,
                          struct goroutine *expected);
