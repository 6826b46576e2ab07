/* Each wait arms its descriptor for one event. Arming reports a descriptor that is ready already,
 * so no event is lost between a failed read and the wait.
 *
 * Any code may close a descriptor, and epoll then removes it without an event. But epoll identifies
 * an entry by the file as well as the number, so arming fails once the number is closed or names
 * another file. That fails the earlier waiters. If no new waiter comes, netpoll_check_closed arms
 * the descriptor again to find out. The old entry may survive in a duplicate, so each event is
 * checked in the same way, and carries a generation that changes with the file. */
#include "runtime/sched/netpoll/netpoll.h"

#include <limits.h>

#include "base/metadata.h"

constexpr int CHUNK_CAPACITY = 4096;
constexpr size_t MAX_CHUNK_COUNT = INT_MAX / CHUNK_CAPACITY + 1;
constexpr size_t MAX_CHECKS_PER_CALL = 512;

/* Under the lock. Any thread may read `close_count`, and use `hint`. */
struct record {
    volatile unsigned lock;
    volatile unsigned close_count;
    unsigned generation;
    bool is_added;
    volatile uint8_t hint;
    struct dusk_waiters waiters; /* each with its events as its number */
};

/* Written under the lock. Each pointer is set once, with a release. */
static volatile unsigned lock CACHE_ALIGNED;
static struct record **chunks;
static AO_t chunk_count;

static struct record *find_record(int descriptor) {
    struct record **table = AO_ptr_load_acquire(&chunks);
    struct record *chunk = table && descriptor >= 0
                               ? AO_ptr_load_acquire(&table[descriptor / CHUNK_CAPACITY])
                               : nullptr;
    return chunk ? &chunk[descriptor % CHUNK_CAPACITY] : nullptr;
}

static long create_record(int descriptor) {
    size_t index = (size_t)descriptor / CHUNK_CAPACITY;
    spin_lock(&lock);
    long error = chunks ? 0 : poller_open();
    if (!error && !chunks) {
        AO_ptr_store_release(&chunks, metadata_alloc(MAX_CHUNK_COUNT * sizeof(struct record *)));
        error = chunks ? 0 : -ENOMEM;
    }
    if (!error && !chunks[index]) {
        AO_ptr_store_release(&chunks[index],
                             metadata_alloc(CHUNK_CAPACITY * sizeof(struct record)));
        AO_store(&chunk_count, max_size(chunk_count, index + 1));
        error = chunks[index] ? 0 : -ENOMEM;
    }
    spin_unlock(&lock);
    return error;
}

unsigned netpoll_get_close_count(int descriptor) {
    const struct record *record = find_record(descriptor);
    return record ? AO_int_load_acquire(&record->close_count) : 0;
}

volatile uint8_t *netpoll_get_hint(int descriptor) {
    struct record *record = find_record(descriptor);
    return record ? &record->hint : nullptr;
}

static long arm_descriptor(int operation, int descriptor, const struct record *record,
                           unsigned events) {
    for (const struct dusk_waiter *waiter = record->waiters.first;
         waiter && events != (EPOLLIN | EPOLLOUT); waiter = waiter->next)
        events |= (unsigned)waiter->number;
    return poller_control(operation, descriptor, events | EPOLLONESHOT,
                          (uint64_t)record->generation << 32 | (unsigned)descriptor);
}

static void invalidate_record(struct record *record, struct dusk_waiters *failed) {
    waiters_claim_many(&record->waiters, failed, SIZE_MAX);
    record->is_added = false;
    record->generation++;
}

/* Returns false, and claims the waiters, if the number no longer names their file. */
static bool rearm_descriptor(int descriptor, struct record *record, unsigned events,
                             struct dusk_waiters *failed) {
    if (record->is_added && arm_descriptor(EPOLL_CTL_MOD, descriptor, record, events) != 0)
        invalidate_record(record, failed);
    return record->is_added;
}

/* Returns 0 once the waiter is queued, or a negated error number. */
static long enqueue_waiter(struct machine *machine, int descriptor, struct dusk_waiter *waiter,
                           unsigned close_count) {
    struct record *record = find_record(descriptor);
    struct dusk_waiters failed = {};
    unsigned events = (unsigned)waiter->number;
    spin_lock(&record->lock);
    long error = record->close_count == close_count ? 0 : -EBADF;
    if (!error && !rearm_descriptor(descriptor, record, events, &failed)) {
        error = arm_descriptor(EPOLL_CTL_ADD, descriptor, record, events);
        if (error == -EEXIST)
            error = arm_descriptor(EPOLL_CTL_MOD, descriptor, record, events);
        record->is_added = !error;
    }
    if (!error)
        waiters_push(&record->waiters, waiter);
    spin_unlock(&record->lock);
    waiters_wake_all(machine, &failed, -EBADF);
    return error;
}

long netpoll_add_waiter(struct machine *machine, int descriptor, struct dusk_waiter *waiter,
                        unsigned close_count) {
    long error = find_record(descriptor) ? 0 : create_record(descriptor);
    error = error ? error : enqueue_waiter(machine, descriptor, waiter, close_count);
    if (!error)
        AO_fetch_and_add1_full(&poller_waiter_count);
    return error;
}

void netpoll_remove_waiter(int descriptor, struct dusk_waiter *waiter, bool has_timed_out) {
    AO_fetch_and_sub1(&poller_waiter_count);
    if (!has_timed_out)
        return;
    struct record *record = find_record(descriptor);
    spin_lock(&record->lock);
    waiters_remove(&record->waiters, waiter);
    spin_unlock(&record->lock);
}

void netpoll_cancel_waiters(int descriptor) {
    struct record *record = find_record(descriptor);
    if (!record)
        return;
    struct dusk_waiters failed = {};
    struct machine *machine = runtime_enter();
    spin_lock(&record->lock);
    AO_int_store(&record->close_count, record->close_count + 1);
    invalidate_record(record, &failed);
    spin_unlock(&record->lock);
    waiters_wake_all(machine, &failed, -EBADF);
    machine_leave(machine);
}

static void deliver_event(struct machine *machine, struct epoll_event event) {
    int descriptor = (int)(event.data.u64 & INT_MAX);
    struct record *record = find_record(descriptor);
    unsigned ready = event.events & (EPOLLERR | EPOLLHUP) ? EPOLLIN | EPOLLOUT : event.events;
    struct dusk_waiters woken = {};
    struct dusk_waiters failed = {};
    spin_lock(&record->lock);
    bool is_same_file = true;
    if (record->generation == event.data.u64 >> 32 && record->waiters.first) {
        for (struct dusk_waiter *waiter = record->waiters.first, *next; waiter; waiter = next) {
            next = waiter->next;
            if (waiter->number & ready && waiters_claim_one(&record->waiters, waiter))
                waiters_push(&woken, waiter);
        }
        is_same_file = rearm_descriptor(descriptor, record, 0, &failed);
    }
    spin_unlock(&record->lock);
    waiters_wake_all(machine, &woken, is_same_file ? (int)ready : -EBADF);
    waiters_wake_all(machine, &failed, -EBADF);
}

void netpoll_deliver(struct machine *machine, const struct poller_events *events) {
    for (int i = 0; i < events->count; i++)
        if (events->entries[i].data.u64 != POLLER_INTERRUPT_DATA)
            deliver_event(machine, events->entries[i]);
}

void netpoll_poll(struct machine *machine) {
    struct poller_events events;
    poller_poll(&events);
    netpoll_deliver(machine, &events);
}

/* The records are left behind, since clearing them would copy their pages. */
void netpoll_reset_after_fork(void) {
    chunks = nullptr;
    chunk_count = 0;
    poller_reset_after_fork();
}

void netpoll_check_closed(struct machine *machine) {
    static size_t cursor;
    size_t end = poller_has_waiters() ? AO_load(&chunk_count) * CHUNK_CAPACITY : 0;
    for (size_t step = 0, check_count = 0; step < end && check_count < MAX_CHECKS_PER_CALL;
         step++) {
        int descriptor = (int)(cursor++ % end);
        struct record *record = find_record(descriptor);
        if (!record || !waiters_exist(&record->waiters))
            continue;
        struct dusk_waiters failed = {};
        spin_lock(&record->lock);
        if (record->waiters.first)
            rearm_descriptor(descriptor, record, 0, &failed);
        spin_unlock(&record->lock);
        waiters_wake_all(machine, &failed, -EBADF);
        check_count++;
    }
}
