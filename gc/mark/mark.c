#include "gc/mark/mark.h"

#include <sched.h>
#include <string.h>

#include "base/metadata.h"
#include "base/os.h"
#include "base/sanitizers.h"
#include "gc/threads/thread.h"

constexpr uint64_t WORKER_STALL_THRESHOLD_NS = 2 * MILLISECOND;

static AO_t last_worker_slice_ns; /* when a worker last began a slice */
static struct metadata_pool marker_pool = {sizeof(struct marker), nullptr};

bool mark_init(void) {
    struct marker *marker = metadata_pool_alloc(&marker_pool);
    if (!marker)
        return false;
    metadata_pool_free(&marker_pool, marker);
    return mark_queue_init();
}

/* The marker's stack is empty. Frees the packet, and returns the work done. */
static size_t consume_packet(struct marker *marker, struct packet *packet) {
    if (packet->kind == PACKET_OF_TASK) {
        /* Freed first, so that a task never holds more than one reserved packet. */
        mark_task_function *task = packet->task;
        uintptr_t cursor = packet->cursor;
        mark_queue_free_packet(packet);
        return task(marker, cursor);
    }
    size_t work = 0;
    if (packet->kind == PACKET_OF_GREYS) {
        memcpy(marker->stack, packet->greys, packet->count * sizeof(struct grey));
        marker->stack_count = packet->count;
    } else {
        marker_shade_roots(marker, packet->words, packet->count);
        work = packet->count;
    }
    mark_queue_free_packet(packet);
    return work;
}

static size_t mark_until_deadline(struct marker *marker, struct packet *packet,
                                  uint64_t deadline_ns) {
    size_t work = consume_packet(marker, packet);
    for (;;) {
        work += marker_drain(marker);
        if (lock_has_deferred_signal() || os_now_ns() >= deadline_ns)
            return work;
        if (!marker->stack_count) {
            packet = mark_queue_take(false);
            if (!packet)
                return work;
            work += consume_packet(marker, packet);
        } else if (marker->stack_count > 1 && mark_queue_is_empty()) {
            /* The oldest entries are nearest to the roots, and likely to reach the most objects. */
            marker_publish(marker, 0,
                           min_size((marker->stack_count + 1) / 2, PACKET_GREY_CAPACITY));
        }
    }
}

/* The caller holds its work lock. Returns nullptr if every marker is in use and mmap fails. */
static struct marker *acquire_marker(void) {
    struct marker *marker = metadata_pool_alloc(&marker_pool);
    if (marker) {
        marker->totals = (struct mark_totals){0};
        sanitizer_ignore_begin();
    }
    return marker;
}

static void release_marker(struct marker *marker) {
    sanitizer_ignore_end();
    metadata_pool_free(&marker_pool, marker);
}

/* For Valgrind, totals that depend on an uninitialized word are undefined too. */
static const struct mark_totals *get_defined_totals(const struct marker *marker) {
    sanitizer_mark_defined((uintptr_t)&marker->totals, sizeof marker->totals);
    return &marker->totals;
}

bool mark_run_slice(uint64_t duration_ns) {
    if (mark_queue_is_empty())
        return false;
    struct thread *self = thread_self;
    lock_acquire(&self->work_lock, RANK_GC_WORK);
    struct marker *marker = acquire_marker();
    struct packet *packet = marker ? mark_queue_take(true) : nullptr;
    if (packet) {
        uint64_t start_ns = os_now_ns();
        marker->heap_bounds = phase_get_heap_bounds();
        struct mark_totals *totals = &marker->totals;
        totals->work = mark_until_deadline(marker, packet, start_ns + duration_ns);
        uint64_t elapsed_ns = os_now_ns() - start_ns;
        if (self->role == ROLE_WORKER) {
            totals->background_work = totals->work;
            totals->background_time_ns = elapsed_ns;
            AO_store(&last_worker_slice_ns, start_ns);
        } else {
            totals->assist_time_ns = elapsed_ns;
        }
        marker_publish(marker, 0, marker->stack_count);
        mark_queue_leave(get_defined_totals(marker));
    }
    if (marker)
        release_marker(marker);
    lock_release(&self->work_lock, RANK_GC_WORK);
    return packet;
}

bool mark_drain_until(uint64_t deadline_ns) {
    while (!mark_queue_is_drained()) {
        uint64_t now_ns = os_now_ns();
        if (now_ns >= deadline_ns)
            return false;
        if (!mark_run_slice(min_size(deadline_ns - now_ns, MILLISECOND)))
            sched_yield();
    }
    return true;
}

/* Queueing the words unshaded would save this thread some cache misses, but a loop of stores could
 * then grow the queue without bound. An object turns grey only once. */
void mark_shade_words(const uintptr_t *words, size_t count) {
    lock_acquire(&thread_self->work_lock, RANK_GC_WORK);
    struct marker *marker = acquire_marker();
    if (marker) {
        marker_shade_words(marker, words, count);
        marker_publish(marker, 0, marker->stack_count);
        mark_queue_add_totals(get_defined_totals(marker));
        release_marker(marker);
    } else {
        for (size_t i = 0; i < count; i++)
            mark_queue_shade_root(words[i]);
    }
    lock_release(&thread_self->work_lock, RANK_GC_WORK);
}

bool mark_are_workers_stalled(void) {
    return os_now_ns() > AO_load(&last_worker_slice_ns) + WORKER_STALL_THRESHOLD_NS;
}
