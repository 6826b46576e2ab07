/* A processor's queue has one producer, its owner, and many consumers: the owner and thieves.
 *
 * The ring holds the slots from `head` to `tail`, which only count up. The owner writes a slot and
 * then releases `tail`, so a thread that acquires `tail` sees the slot and its goroutine. A
 * consumer copies slots first, and owns them only if its compare-and-swap then moves `head` past
 * them. The owner overwrites a slot only after it has acquired a `head` beyond it, so a copy that
 * may have been overwritten always fails that swap. An ABA error needs `head` to wrap around all
 * 2^32 values between two instructions of the consumer.
 *
 * Only the owner fills `next`, and only when it has seen it empty. Thieves only empty it, so that
 * store races with nothing. Emptying is a swap on both sides, and so has one winner.
 *
 * With one processor there are no thieves, and the owner needs no atomic operation. */
#include "runtime/sched/run_queue.h"

#include "runtime/sched/spin.h"

constexpr unsigned HALF_CAPACITY = RUN_QUEUE_CAPACITY / 2;

static struct {
    volatile unsigned lock;
    struct goroutine *first, *last;

    /* A prefix of the queue in which no goroutine is pinned. The pointer is stale at length 0. */
    size_t unpinned_length;
    struct goroutine *last_unpinned;
} global CACHE_ALIGNED;

AO_t global_queue_length CACHE_ALIGNED; /* changed under that lock */

static void append_to_global(struct goroutine *first, struct goroutine *last, size_t count) {
    last->next = nullptr;
    spin_lock(&global.lock);
    *(global.first ? &global.last->next : &global.first) = first;
    global.last = last;
    AO_store(&global_queue_length, global_queue_length + count);
    spin_unlock(&global.lock);
}

void global_queue_push(struct goroutine *goroutine) {
    append_to_global(goroutine, goroutine, 1);
}

/* A goroutine's pin is not final until it is resumable and decided, so the search stops there. */
struct goroutine *global_queue_take_pinned(void) {
    struct goroutine *found = nullptr;
    spin_lock(&global.lock);
    while (!found && global.unpinned_length < global_queue_length) {
        struct goroutine **link =
            global.unpinned_length ? &global.last_unpinned->next : &global.first;
        struct goroutine *goroutine = *link;
        struct machine *pinned_to =
            goroutine_is_resumable(goroutine) ? AO_ptr_load(&goroutine->pinned_to) : PIN_UNDECIDED;
        if (pinned_to == PIN_UNDECIDED)
            break;
        if (pinned_to) {
            found = goroutine;
            *link = goroutine->next;
            if (global.last == goroutine)
                global.last = global.last_unpinned;
            AO_store(&global_queue_length, global_queue_length - 1);
        } else {
            global.last_unpinned = goroutine;
            global.unpinned_length++;
        }
    }
    spin_unlock(&global.lock);
    return found;
}

void global_queue_spin_wait(uint64_t duration_ns) {
    for (uint64_t deadline_ns = os_now_ns() + duration_ns;
         global_queue_is_empty() && os_now_ns() < deadline_ns;)
        spin_pause(4);
}

void global_queue_reset(void) {
    global = (typeof(global)){};
    global_queue_length = 0;
}

void run_queue_flush(struct run_queue *queue) {
    for (struct goroutine *goroutine; (goroutine = run_queue_pop(queue));)
        global_queue_push(goroutine);
}

/* If the swap fails, a thief has freed slots. Only the caller writes slots, so it can read
 * them afterwards. */
void run_queue_overflow(struct run_queue *queue) {
    unsigned head = queue->tail - RUN_QUEUE_CAPACITY;
    if (!AO_int_compare_and_swap_full(&queue->head, head, head + HALF_CAPACITY))
        return;
    struct goroutine *first = queue->ring[head % RUN_QUEUE_CAPACITY];
    struct goroutine *last = first;
    for (unsigned i = 1; i < HALF_CAPACITY; i++)
        last = last->next = queue->ring[(head + i) % RUN_QUEUE_CAPACITY];
    append_to_global(first, last, HALF_CAPACITY);
}

void run_queue_take_global(struct run_queue *queue, size_t max_count, size_t consumer_count) {
    if (global_queue_is_empty())
        return;
    unsigned tail = queue->tail;
    size_t free_count = RUN_QUEUE_CAPACITY - (tail - AO_int_load_acquire(&queue->head));
    spin_lock(&global.lock);
    size_t length = global_queue_length;
    size_t count =
        min_size(min_size(max_count, free_count), min_size(length, length / consumer_count + 1));
    for (size_t i = 0; i < count; i++, global.first = global.first->next)
        AO_ptr_store(&queue->ring[tail++ % RUN_QUEUE_CAPACITY], global.first);
    AO_store(&global_queue_length, length - count);
    global.unpinned_length = saturating_sub(global.unpinned_length, count);
    spin_unlock(&global.lock);
    AO_int_store_release(&queue->tail, tail);
}

bool run_queue_steal(struct run_queue *queue, struct run_queue *victim) {
    unsigned tail = queue->tail;
    for (;;) {
        unsigned head = AO_int_load_acquire(&victim->head);
        unsigned length = AO_int_load_acquire(&victim->tail) - head;
        if (!length)
            return false;
        if (length > RUN_QUEUE_CAPACITY)
            continue; /* `head` moved between the two loads */
        unsigned count = length - length / 2;
        for (unsigned i = 0; i < count; i++)
            AO_ptr_store(&queue->ring[(tail + i) % RUN_QUEUE_CAPACITY],
                         AO_ptr_load(&victim->ring[(head + i) % RUN_QUEUE_CAPACITY]));
        if (AO_int_compare_and_swap_full(&victim->head, head, head + count)) {
            AO_int_store_release(&queue->tail, tail + count);
            return true;
        }
    }
}

bool run_queue_steal_next(struct run_queue *queue, struct run_queue *victim,
                          struct goroutine *expected) {
    return AO_compare_and_swap_full((AO_t *)&victim->next, (AO_t)expected, 0) &&
           run_queue_offer_next(queue, expected);
}
