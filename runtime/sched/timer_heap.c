#include "runtime/sched/timer_heap.h"

#include <string.h>

#include "alloc/malloc/internal_heap.h"

constexpr size_t ARITY = 4;
constexpr size_t MIN_CAPACITY = 64;
constexpr size_t MAX_BATCH_COUNT = 64;

static void resize_heap(struct timer_heap *heap, size_t capacity) {
    struct timer_entry *entries = internal_alloc(capacity * sizeof *entries);
    if (!entries && capacity > heap->capacity)
        fatal("out of memory for a timer");
    if (!entries)
        return;
    if (heap->count)
        memcpy(entries, heap->entries, heap->count * sizeof *entries);
    internal_free(heap->entries);
    heap->entries = entries;
    heap->capacity = capacity;
}

static inline void store_entry(struct timer_entry *entries, size_t index,
                               struct timer_entry entry) {
    entries[index] = entry;
    entry.timer->position = index + 1;
}

/* These two return the final index of the hole. */
static size_t sift_up(struct timer_entry *entries, size_t hole, uint64_t deadline_ns) {
    for (size_t parent; hole && entries[parent = (hole - 1) / ARITY].deadline_ns > deadline_ns;
         hole = parent)
        store_entry(entries, hole, entries[parent]);
    return hole;
}

static size_t sift_down(struct timer_entry *entries, size_t count, size_t hole,
                        uint64_t deadline_ns) {
    for (size_t first; (first = hole * ARITY + 1) < count;) {
        size_t min_child = first;
        uint64_t earliest = entries[first].deadline_ns;
        for (size_t child = first + 1; child < min_size(first + ARITY, count); child++) {
            min_child = entries[child].deadline_ns < earliest ? child : min_child;
            earliest = min_size(entries[child].deadline_ns, earliest);
        }
        if (earliest >= deadline_ns)
            break;
        store_entry(entries, hole, entries[min_child]);
        hole = min_child;
    }
    return hole;
}

static void publish_earliest(struct timer_heap *heap) {
    AO_store(&heap->earliest_ns, heap->count ? heap->entries[0].deadline_ns : OS_NO_TIMEOUT);
}

void timer_heap_add(struct timer_heap *heap, struct timer *timer, uint64_t deadline_ns) {
    if (UNLIKELY(heap->count == heap->capacity))
        resize_heap(heap, max_size(2 * heap->capacity, MIN_CAPACITY));
    store_entry(heap->entries, sift_up(heap->entries, heap->count++, deadline_ns),
                (struct timer_entry){deadline_ns, timer});
    publish_earliest(heap);
}

bool timer_heap_remove(struct timer_heap *heap, struct timer *timer) {
    if (!timer->position)
        return false;
    size_t hole = timer->position - 1;
    timer->position = 0;
    struct timer_entry last = heap->entries[--heap->count];
    if (hole < heap->count) {
        size_t sifted = sift_up(heap->entries, hole, last.deadline_ns);
        store_entry(heap->entries,
                    sifted != hole ? sifted
                                   : sift_down(heap->entries, heap->count, hole, last.deadline_ns),
                    last);
    }
    if (UNLIKELY(heap->capacity > 16 * max_size(heap->count, MIN_CAPACITY)))
        resize_heap(heap, heap->capacity / 4);
    publish_earliest(heap);
    return true;
}

/* The heap is rebuilt in place: each insertion writes only entries that have been read. */
void timer_heap_reset_after_fork(struct timer_heap *heap) {
    size_t parent_count = heap->count;
    heap->count = 0;
    for (size_t i = 0; i < parent_count; i++) {
        struct timer_entry entry = heap->entries[i];
        if (entry.timer->kind == TIMER_INHERITED)
            timer_heap_add(heap, entry.timer, entry.deadline_ns);
        else if (entry.timer->kind == TIMER_CALL)
            entry.timer->position = 0;
    }
    publish_earliest(heap);
}

void timer_heap_run(struct machine *machine, struct timer_heap *heap, uint64_t now_ns) {
    if (AO_load(&heap->earliest_ns) > now_ns)
        return;
    spin_lock(&heap->lock);
    for (size_t count = 0; count < MAX_BATCH_COUNT && heap->earliest_ns <= now_ns; count++) {
        struct timer_entry due = heap->entries[0];
        timer_heap_remove(heap, due.timer);
        uint64_t next_deadline_ns = due.timer->fire(machine, due.timer, due.deadline_ns, now_ns);
        if (next_deadline_ns != OS_NO_TIMEOUT)
            timer_heap_add(heap, due.timer, next_deadline_ns);
    }
    spin_unlock(&heap->lock);
}
