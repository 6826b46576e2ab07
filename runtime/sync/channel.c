/* A channel is a lock, a ring of elements and two queues of waiters. Receivers wait only while the
 * ring is empty, and senders only while it is full. The side that arrives second does all the
 * copying, and the waiter that it wakes only returns.
 *
 * Each copy is made inside the runtime, so no pause sees an element that is partly copied between
 * two stacks. A collected ring is an array of references, and is written with the barrier. Any
 * other is in a root block. A slot is cleared as it is received, so that the ring keeps nothing
 * alive. */
#include "runtime/sync/channel.h"

#include <dusk/barrier.h>
#include <dusk/malloc.h>
#include <dusk/new.h>
#include <dusk/panic.h>
#include <stdckdint.h>
#include <string.h>

#include "runtime/sched/stack/scan.h"

DUSK_TYPE(channel_type, struct dusk_chan, buffer);

/* Elements that could hold a pointer each start on a word. A ring that cannot exist is SIZE_MAX. */
static dusk_chan compute_layout(size_t element_size, size_t capacity,
                                enum channel_storage storage) {
    size_t stride = element_size < WORD_SIZE ? element_size : align_up(element_size, WORD_SIZE);
    size_t size = 0;
    if ((capacity && stride < element_size) || ckd_mul(&size, stride, capacity))
        size = SIZE_MAX;
    return (dusk_chan){.storage = storage,
                       .element_size = element_size,
                       .capacity = capacity,
                       .stride = stride,
                       .buffer_size = size};
}

dusk_chan *dusk_chan_new(size_t element_size, size_t capacity) {
    dusk_chan layout = compute_layout(element_size, capacity, CHANNEL_COLLECTED);
    dusk_chan *chan = DUSK_NEW(channel_type);
    chan->element_size = element_size;
    chan->capacity = capacity;
    chan->stride = layout.stride;
    chan->buffer_size = layout.buffer_size;
    chan->uses_barrier = capacity && element_size >= WORD_SIZE;
    if (chan->uses_barrier)
        DUSK_SET(chan, buffer, (char *)DUSK_NEW_REFS(void, layout.buffer_size / WORD_SIZE));
    else if (layout.buffer_size)
        DUSK_SET(chan, buffer, dusk_new_bytes(layout.buffer_size));
    return chan;
}

dusk_chan *channel_create(size_t element_size, size_t capacity, bool may_hold_pointers) {
    bool is_root = may_hold_pointers && capacity && element_size >= WORD_SIZE;
    dusk_chan layout =
        compute_layout(element_size, capacity, is_root ? CHANNEL_ROOT : CHANNEL_MALLOC);
    size_t size = sizeof layout + min_size(layout.buffer_size, PTRDIFF_MAX);
    dusk_chan *chan = is_root ? dusk_root_malloc(size) : dusk_malloc(size);
    if (chan) {
        char *buffer = (char *)(chan + 1);
        memcpy(chan, &layout, sizeof layout);
        memcpy((void *)&chan->buffer, &buffer, sizeof buffer);
    }
    return chan;
}

dusk_chan *dusk_chan_create(size_t element_size, size_t capacity) {
    return channel_create(element_size, capacity, true);
}

void channel_free(dusk_chan *chan) {
    if (chan->storage == CHANNEL_ROOT)
        dusk_root_free(chan);
    else
        dusk_free(chan);
}

static bool has_unclaimed_waiter(const struct dusk_waiters *queue) {
    const struct dusk_waiter *waiter = queue->first;
    while (waiter && waiter->arbiter && AO_ptr_load(&waiter->arbiter->winner))
        waiter = waiter->next;
    return waiter;
}

void dusk_chan_destroy(dusk_chan *chan) {
    if (!chan)
        return;
    if (chan->storage == CHANNEL_COLLECTED)
        dusk_panic("dusk_chan_destroy: the channel is collected, since dusk_chan_new made it");
    struct machine *machine = runtime_enter();
    spin_lock(&chan->lock);
    bool is_in_use = has_unclaimed_waiter(&chan->receivers) || has_unclaimed_waiter(&chan->senders);
    bool is_destroy_pending = chan->is_destroy_pending = !is_in_use && chan->select_count;
    spin_unlock(&chan->lock);
    machine_leave(machine);
    if (is_in_use)
        dusk_panic("dusk_chan_destroy: a goroutine or thread still waits on the channel");
    if (!is_destroy_pending)
        channel_free(chan);
}

size_t dusk_chan_length(const dusk_chan *chan) {
    return chan ? AO_load(&chan->count) : 0;
}

size_t dusk_chan_capacity(const dusk_chan *chan) {
    return chan ? chan->capacity : 0;
}

void channel_panic_on_size(const dusk_chan *chan, const void *value, size_t size) {
    if (!value)
        dusk_panic("send from NULL on a channel whose elements have %zu bytes", chan->element_size);
    dusk_panic("a value of %zu bytes on a channel whose elements have %zu", size,
               chan->element_size);
}

void channel_panic_on_closed(void) {
    dusk_panic("send on a closed channel");
}

/* `to` may be NULL. */
static inline void copy_element(void *to, const void *from, size_t size) {
    if (LIKELY(size == WORD_SIZE && to))
        memcpy(to, from, WORD_SIZE);
    else if (size && to)
        memcpy(to, from, size);
}

static NOINLINE void store_with_barrier(char *slot, const char *value, size_t size) {
    for (size_t offset = 0; offset < size; offset += WORD_SIZE) {
        uintptr_t word = 0;
        copy_element(&word, value + offset, min_size(size - offset, WORD_SIZE));
        dusk_store_((uintptr_t)slot + offset, word);
    }
}

static inline char *advance_offset(dusk_chan *chan, size_t *offset) {
    char *slot = chan->buffer + *offset;
    *offset = *offset + chan->stride == chan->buffer_size ? 0 : *offset + chan->stride;
    return slot;
}

/* No pause can turn the barrier on before the copy is done. */
static inline bool is_barrier_enabled(const dusk_chan *chan) {
    return chan->uses_barrier && UNLIKELY(AO_ptr_load(&dusk_get_mutator_()->barrier));
}

DUSK_INLINE void enqueue_element(dusk_chan *chan, const void *value) {
    char *slot = advance_offset(chan, &chan->tail);
    if (is_barrier_enabled(chan))
        store_with_barrier(slot, value, chan->element_size);
    else
        copy_element(slot, value, chan->element_size);
    AO_store(&chan->count, chan->count + 1);
}

DUSK_INLINE void dequeue_element(dusk_chan *chan, void *value) {
    char *slot = advance_offset(chan, &chan->head);
    copy_element(value, slot, chan->element_size);
    if (is_barrier_enabled(chan))
        for (size_t offset = 0; offset < chan->stride; offset += WORD_SIZE)
            dusk_store_((uintptr_t)slot + offset, 0);
    else if (LIKELY(chan->stride == WORD_SIZE))
        memset(slot, 0, WORD_SIZE);
    else if (chan->stride > WORD_SIZE)
        memset(slot, 0, chan->stride);
    AO_store(&chan->count, chan->count - 1);
}

/* Other threads may have read what is about to be overwritten on a private stack. */
static inline void *prepare_receiver_slot(const struct dusk_waiter *receiver) {
    if (UNLIKELY(receiver->goroutine->is_private))
        scan_before_running(receiver->goroutine);
    return receiver->data;
}

/* These two begin with the lock held, and keep it only if they return DUSK_CHAN_NOT_READY. The
 * channel may be destroyed as soon as it is unlocked. */
DUSK_INLINE int send_locked(struct machine *machine, dusk_chan *chan, const void *value) {
    if (UNLIKELY(chan->closed)) {
        spin_unlock(&chan->lock);
        return CHANNEL_SEND_CLOSED;
    }
    struct dusk_waiter *receiver = waiters_claim(&chan->receivers);
    if (receiver) {
        size_t size = chan->element_size;
        spin_unlock(&chan->lock);
        copy_element(prepare_receiver_slot(receiver), value, size);
        waiter_wake(machine, receiver, DUSK_CHAN_OK);
        return DUSK_CHAN_OK;
    }
    if (chan->count == chan->capacity)
        return DUSK_CHAN_NOT_READY;
    enqueue_element(chan, value);
    spin_unlock(&chan->lock);
    return DUSK_CHAN_OK;
}

DUSK_INLINE int receive_locked(struct machine *machine, dusk_chan *chan, void *value) {
    size_t size = chan->element_size;
    struct dusk_waiter *sender = waiters_claim(&chan->senders);
    if (chan->count) {
        dequeue_element(chan, value);
        if (sender)
            enqueue_element(chan, sender->data);
        spin_unlock(&chan->lock);
    } else if (sender) {
        spin_unlock(&chan->lock);
        copy_element(value, sender->data, size);
    } else if (LIKELY(!chan->closed)) {
        return DUSK_CHAN_NOT_READY;
    } else {
        spin_unlock(&chan->lock);
        if (value)
            memset(value, 0, size);
        return DUSK_CHAN_CLOSED;
    }
    if (sender)
        waiter_wake(machine, sender, DUSK_CHAN_OK);
    return DUSK_CHAN_OK;
}

int channel_try_send(struct machine *machine, dusk_chan *chan, const void *value) {
    spin_lock(&chan->lock);
    int result = send_locked(machine, chan, value);
    if (result == DUSK_CHAN_NOT_READY)
        spin_unlock(&chan->lock);
    return result;
}

int channel_try_receive(struct machine *machine, dusk_chan *chan, void *value) {
    spin_lock(&chan->lock);
    int result = receive_locked(machine, chan, value);
    if (result == DUSK_CHAN_NOT_READY)
        spin_unlock(&chan->lock);
    return result;
}

/* Unlocks, and returns the machine on which the caller resumes. */
DUSK_INLINE struct machine *wait_on_channel(struct machine *machine, dusk_chan *chan, bool is_send,
                                            void *value, int *result) {
    struct dusk_waiter waiter;
    waiter.goroutine = scheduler_prepare_wait(machine, is_send ? WAIT_SEND : WAIT_RECEIVE);
    waiter.arbiter = nullptr;
    waiter.data = value;
    waiter.goroutine->channel_queue = is_send ? &chan->senders : &chan->receivers;
    waiters_push(waiter.goroutine->channel_queue, &waiter);
    spin_unlock(&chan->lock);
    machine = scheduler_park(machine);
    *result = waiter.result;
    return machine;
}

void dusk_chan_send_sized(dusk_chan *chan, const void *value, size_t size) {
    if (UNLIKELY(!chan)) {
        dusk_chan_send_until_sized(chan, value, size, INT64_MAX);
        return;
    }
    channel_prepare(chan, value, size, true);
    struct machine *machine = runtime_enter();
    spin_lock(&chan->lock);
    int result = send_locked(machine, chan, value);
    if (result == DUSK_CHAN_NOT_READY)
        machine = wait_on_channel(machine, chan, true, (void *)value, &result);
    machine_leave(machine);
    if (UNLIKELY(result != DUSK_CHAN_OK))
        channel_panic_on_closed();
}

bool dusk_chan_recv_sized(dusk_chan *chan, void *value, size_t size) {
    if (UNLIKELY(!chan) || channel_needs_staging(value, size))
        return dusk_chan_recv_until_sized(chan, value, size, INT64_MAX) == DUSK_CHAN_OK;
    channel_prepare(chan, value, size, false);
    struct machine *machine = runtime_enter();
    spin_lock(&chan->lock);
    int result = receive_locked(machine, chan, value);
    if (result == DUSK_CHAN_NOT_READY)
        machine = wait_on_channel(machine, chan, false, value, &result);
    machine_leave(machine);
    return result == DUSK_CHAN_OK;
}

bool dusk_chan_try_close(dusk_chan *chan) {
    if (!chan)
        dusk_panic("close of a NULL channel");
    struct dusk_waiters receivers = {};
    struct dusk_waiters senders = {};
    size_t size = chan->element_size;
    struct machine *machine = runtime_enter();
    spin_lock(&chan->lock);
    bool was_closed = chan->closed;
    AO_ptr_store(&chan->closed, true);
    waiters_claim_many(&chan->receivers, &receivers, SIZE_MAX);
    waiters_claim_many(&chan->senders, &senders, SIZE_MAX);
    spin_unlock(&chan->lock);
    for (struct dusk_waiter *waiter = receivers.first; waiter; waiter = waiter->next)
        if (waiter->data)
            memset(prepare_receiver_slot(waiter), 0, size);
    waiters_wake_all(machine, &receivers, DUSK_CHAN_CLOSED);
    waiters_wake_all(machine, &senders, CHANNEL_SEND_CLOSED);
    machine_leave(machine);
    return !was_closed;
}

void dusk_chan_close(dusk_chan *chan) {
    if (!dusk_chan_try_close(chan))
        dusk_panic("close of a closed channel");
}
