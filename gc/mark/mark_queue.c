#include "gc/mark/mark_queue.h"

#include <string.h>

#include "gc/mark/overflow_list.h"
#include "gc/mark/packet_pool.h"

/* Under the lock. first, active_count and totals.work are also read without it. */
static struct {
    struct lock lock;
    struct packet *first, *held;
    AO_t active_count;
    struct mark_totals totals;
} queue CACHE_ALIGNED;

static void lock_queue(void) {
    lock_acquire(&queue.lock, RANK_MARK_QUEUE);
}

static void unlock_queue(void) {
    lock_release(&queue.lock, RANK_MARK_QUEUE);
}

bool mark_queue_init(void) {
    lock_queue();
    bool is_initialized = packet_pool_init();
    unlock_queue();
    return is_initialized;
}

struct packet *mark_queue_allocate_packet(enum packet_kind kind) {
    lock_queue();
    struct packet *packet = packet_pool_try_allocate(kind);
    unlock_queue();
    return packet;
}

void mark_queue_free_packet(struct packet *packet) {
    lock_queue();
    packet_pool_free(packet);
    unlock_queue();
}

static void push_locked(struct packet *packet) {
    packet->next = queue.first;
    AO_ptr_store(&queue.first, packet);
}

void mark_queue_push(struct packet *packet) {
    lock_queue();
    push_locked(packet);
    unlock_queue();
}

void mark_queue_hold(void) {
    lock_queue();
    queue.held = queue.first;
    AO_ptr_store(&queue.first, nullptr);
    unlock_queue();
}

void mark_queue_release(void) {
    lock_queue();
    if (queue.held) {
        struct packet **tail = &queue.first;
        while (*tail)
            tail = &(*tail)->next;
        AO_ptr_store(tail, queue.held);
        queue.held = nullptr;
    }
    unlock_queue();
}

static void append_greys(struct packet *packet, const struct grey *greys, size_t count) {
    memcpy(&packet->greys[packet->count], greys, count * sizeof *greys);
    packet->count += (unsigned)count;
}

/* The entries join the first packet if they fit, so that few packets are nearly empty. The only
 * packet in the queue is not extended, so that two markers can each take one. */
void mark_queue_push_greys(const struct grey *greys, size_t count) {
    lock_queue();
    struct packet *first = queue.first;
    struct packet *new_packet = nullptr;
    if (first && first->next && first->kind == PACKET_OF_GREYS &&
        first->count + count <= PACKET_GREY_CAPACITY)
        append_greys(first, greys, count);
    else if (UNLIKELY(!(new_packet = packet_pool_try_allocate(PACKET_OF_GREYS))))
        for (size_t i = 0; i < count; i++)
            overflow_list_add(greys[i]);
    unlock_queue();
    if (new_packet) {
        append_greys(new_packet, greys, count);
        mark_queue_push(new_packet);
    }
}

static void shade_slot_locked(struct slot slot) {
    uint8_t mark = slot_get_mark(slot);
    if (!(mark & phase.white))
        return;
    queue.totals.bytes += slot.span->slot_size;
    queue.totals.young_bytes += (mark & MARK_YOUNG) * slot.span->slot_size;
    overflow_list_add(grey_from_slot(slot.span, slot.index));
}

void mark_queue_shade_root(uintptr_t word) {
    struct slot previous = slot_lookup(word - 1);
    lock_queue();
    shade_slot_locked(slot_lookup(word));
    if (slot_allows_past_end(previous))
        shade_slot_locked(previous);
    unlock_queue();
}

static bool push_task(mark_task_function *task, uintptr_t cursor, bool may_use_reserve) {
    lock_queue();
    struct packet *packet =
        may_use_reserve ? packet_pool_allocate_task() : packet_pool_try_allocate(PACKET_OF_TASK);
    if (packet) {
        packet->task = task;
        packet->cursor = cursor;
        push_locked(packet);
    }
    unlock_queue();
    return packet;
}

void mark_queue_push_task(mark_task_function *task, uintptr_t cursor) {
    push_task(task, cursor, true);
}

bool mark_queue_try_push_task(mark_task_function *task, uintptr_t cursor) {
    return push_task(task, cursor, false);
}

/* Overflowed objects come last. By then the packets are free again, so a marker can return the
 * unscanned part of a long array at the end of its slice, and does not restart it for ever. */
struct packet *mark_queue_take(bool becomes_active) {
    if (mark_queue_is_empty())
        return nullptr;
    lock_queue();
    struct packet *packet = queue.first;
    if (LIKELY(packet))
        AO_ptr_store(&queue.first, packet->next);
    else if (!overflow_list_is_empty() && (packet = packet_pool_try_allocate(PACKET_OF_GREYS)))
        overflow_list_fill_packet(packet);
    AO_store(&queue.active_count, queue.active_count + (packet && becomes_active));
    unlock_queue();
    return packet;
}

static void add_totals(const struct mark_totals *marker_totals, bool is_leaving) {
    lock_queue();
    queue.totals.bytes += marker_totals->bytes;
    queue.totals.young_bytes += marker_totals->young_bytes;
    AO_store(&queue.totals.work, queue.totals.work + marker_totals->work);
    queue.totals.background_work += marker_totals->background_work;
    queue.totals.assist_time_ns += marker_totals->assist_time_ns;
    queue.totals.background_time_ns += marker_totals->background_time_ns;
    AO_store(&queue.active_count, queue.active_count - is_leaving);
    unlock_queue();
}

void mark_queue_leave(const struct mark_totals *marker_totals) {
    add_totals(marker_totals, true);
}

void mark_queue_add_totals(const struct mark_totals *marker_totals) {
    if (marker_totals->bytes)
        add_totals(marker_totals, false);
}

bool mark_queue_is_empty(void) {
    return !AO_ptr_load(&queue.first) && overflow_list_is_empty();
}

bool mark_queue_is_drained_hint(void) {
    return mark_queue_is_empty() && !AO_load(&queue.active_count);
}

size_t mark_queue_get_work_done(void) {
    return AO_load(&queue.totals.work);
}

size_t mark_queue_get_marked_bytes(void) {
    return queue.totals.bytes;
}

struct mark_totals mark_queue_get_totals(void) {
    lock_queue();
    struct mark_totals totals = queue.totals;
    unlock_queue();
    return totals;
}

bool mark_queue_is_drained(void) {
    lock_queue();
    bool is_drained = mark_queue_is_drained_hint();
    unlock_queue();
    return is_drained;
}

struct mark_totals mark_queue_end_cycle(void) {
    lock_queue();
    CHECK(mark_queue_is_drained_hint(), "the mark queue is not drained at the end of a cycle");
    struct mark_totals totals = queue.totals;
    queue.totals = (struct mark_totals){0};
    packet_pool_reset();
    unlock_queue();
    return totals;
}

void mark_queue_trim(void) {
    lock_queue();
    struct packet_chunk *spare_chunks = packet_pool_take_spare_chunks();
    unlock_queue();
    packet_pool_unmap_chunks(spare_chunks);
}

size_t mark_queue_get_mapped_bytes(void) {
    return packet_pool_get_mapped_bytes();
}

void mark_queue_around_fork(enum fork_step step) {
    fork_hold_lock(&queue.lock, step);
}
