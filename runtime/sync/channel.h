/* Channels, for select and timers. See channel.c. */
#pragma once

#include <dusk/channel.h>
#include <dusk/type.h>

#include "gc/heap/mutator.h"
#include "gc/heap/span.h"
#include "runtime/sched/wait.h"

enum channel_storage : uint8_t { CHANNEL_COLLECTED, CHANNEL_MALLOC, CHANNEL_ROOT };

/* Mutable fields are under the lock. `count`, `closed` and the queues' heads may be read as hints.
 */
struct dusk_chan {
    volatile unsigned lock;
    bool closed;
    enum channel_storage storage;
    bool uses_barrier; /* the buffer is collected, and may hold pointers */
    size_t element_size;
    AO_t count;
    size_t capacity;
    struct dusk_waiters receivers, senders;

    DUSK_PTR(char) buffer;
    size_t stride, buffer_size;
    size_t head, tail; /* offsets in the buffer */

    /* A select that is decided has yet to remove its waiters from their channels. So a channel from
     * dusk_chan_create counts them, and if it is destroyed meanwhile, the last of them frees it. */
    unsigned select_count;
    bool is_destroy_pending;
};

/* The result of the calls that never wait, beside a dusk_chan_result, for a send that must panic.
 */
constexpr int CHANNEL_SEND_CLOSED = DUSK_CHAN_CLOSED + 1;

/* A channel that is freed explicitly. Fails with NULL and ENOMEM. */
[[nodiscard]] dusk_chan *channel_create(size_t element_size, size_t capacity,
                                        bool may_hold_pointers);

void channel_free(dusk_chan *chan);

[[noreturn]] void channel_panic_on_size(const dusk_chan *chan, const void *value, size_t size);
[[noreturn]] void channel_panic_on_closed(void);

/* Outside the runtime, on the thread that is about to use the channel. Panics on a bad size. */
static inline void channel_prepare(const dusk_chan *chan, const void *value, size_t size,
                                   bool is_send) {
    if (UNLIKELY(value ? size != chan->element_size : is_send && chan->element_size))
        channel_panic_on_size(chan, value, size);
    if (chan->uses_barrier && UNLIKELY(dusk_get_mutator_() == &detached_mutator))
        mutator_attach();
}

/* Whether a receive there needs the barrier. Senders write without it, so such a receive goes
 * through a staging buffer. */
static inline bool channel_needs_staging(const void *value, size_t size) {
    return size >= WORD_SIZE && UNLIKELY(gc_span_lookup((uintptr_t)value));
}

/* Whether the operation would proceed, if no waiter has been claimed. */
static inline bool channel_may_be_ready(const dusk_chan *chan, bool is_send) {
    size_t count = AO_load(&chan->count);
    return (is_send ? count < chan->capacity : count > 0) ||
           waiters_exist(is_send ? &chan->receivers : &chan->senders) || AO_ptr_load(&chan->closed);
}

/* Inside the runtime. These never wait. */
int channel_try_send(struct machine *machine, dusk_chan *chan, const void *value);
int channel_try_receive(struct machine *machine, dusk_chan *chan, void *value);
