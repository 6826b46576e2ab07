/* Channels and select.
 *
 * Elements are copied as bytes, and may hold collected pointers. In C++ they must be trivially
 * copyable. A NULL channel is never ready. `value` points at one element: a size other than the
 * channel's panics. It may be NULL in a receive, which then discards the element, and in a send on
 * a channel of empty elements. A receive into a collected object applies the barrier. */
#ifndef DUSK_CHANNEL_H
#define DUSK_CHANNEL_H

#include <dusk/internal/traits.h>

typedef struct dusk_chan dusk_chan;

/* Creates a collected channel. Effects: may collect. Errors: as for DUSK_NEW. */
DUSK_API dusk_chan *dusk_chan_new(size_t element_size, size_t capacity);

/* Creates a channel that lasts until it is destroyed, so malloc memory may point at it.
 * Effects: none. Errors: NULL with ENOMEM. */
DUSK_NODISCARD_API dusk_chan *dusk_chan_create(size_t element_size, size_t capacity);

/* Ignores NULL. Effects: none. Errors: panics if the channel has waiters. */
DUSK_API void dusk_chan_destroy(dusk_chan *chan);

/* dusk_chan_send(chan, value) sends *value.
 * Effects: may wait and change threads.
 * Errors: panics if the channel is closed, also during the wait. */
#define dusk_chan_send(chan, ...) \
    dusk_chan_send_sized(chan, __VA_ARGS__, DUSK_SIZE_AT_(__VA_ARGS__))

/* Receives into *value. Once the channel is closed and drained, zeroes *value and returns false.
 * Effects: may wait and change threads. */
#define dusk_chan_recv(chan, value) \
    dusk_chan_recv_sized(chan, (void *)(value), DUSK_SIZE_AT_(value))

/* Effects: none. Errors: panics if the channel is NULL or closed. */
DUSK_API void dusk_chan_close(dusk_chan *chan);

/* As dusk_chan_close, but returns false if the channel is already closed. */
DUSK_API bool dusk_chan_try_close(dusk_chan *chan);

/* The number of buffered elements, and the buffer's capacity. Both are 0 for NULL.
 * Effects: none. */
DUSK_API size_t dusk_chan_length(const dusk_chan *chan);
DUSK_API size_t dusk_chan_capacity(const dusk_chan *chan);

enum dusk_chan_result {
    DUSK_CHAN_NOT_READY, /* nothing was sent or received */
    DUSK_CHAN_OK,
    DUSK_CHAN_CLOSED /* a receive found the channel closed and drained, and zeroed *value */
};

/* Send and receive with a deadline, which is a value of dusk_now. Each returns a dusk_chan_result.
 * Effects: the `until` forms may wait and change threads; the `try` forms have none.
 * Errors: a send panics if the channel is closed. */
#define dusk_chan_send_until(chan, value, deadline) \
    dusk_chan_send_until_sized(chan, value, DUSK_SIZE_AT_(value), deadline)
#define dusk_chan_recv_until(chan, value, deadline) \
    dusk_chan_recv_until_sized(chan, (void *)(value), DUSK_SIZE_AT_(value), deadline)
#define dusk_chan_try_send(chan, value) dusk_chan_send_until(chan, value, 0)
#define dusk_chan_try_recv(chan, value) dusk_chan_recv_until(chan, value, 0)

/* dusk_case cases[] = {DUSK_RECV(jobs, &job), DUSK_SEND(results, &result)}; */
typedef struct dusk_case {
    dusk_chan *chan;
    void *value;
    size_t size;
    bool is_send;
    bool open;          /* set in the case that ran: false if its channel was closed */
    bool may_be_closed; /* a send on a closed channel then runs and sends nothing */
} dusk_case;

#define DUSK_SEND(chan, value) {chan, (void *)(value), DUSK_SIZE_AT_(value), true, false, false}
#define DUSK_SEND_IF_OPEN(chan, value) \
    {chan, (void *)(value), DUSK_SIZE_AT_(value), true, false, true}
#define DUSK_RECV(chan, value) {chan, (void *)(value), DUSK_SIZE_AT_(value), false, false, false}

/* Runs one case, chosen uniformly among those that are ready, and returns its index. The `until`
 * and `try` forms return -1 if no case ran.
 * Effects: the first two may wait and change threads; dusk_try_select has none.
 * Errors: a DUSK_SEND case panics if its channel is closed. */
DUSK_DIRECT_API int dusk_select(dusk_case *cases, size_t count);
DUSK_DIRECT_API int dusk_select_until(dusk_case *cases, size_t count, int64_t deadline);
DUSK_DIRECT_API int dusk_try_select(dusk_case *cases, size_t count);

/* The send and receive macros as functions, with the same effects and errors. */
DUSK_DIRECT_API void dusk_chan_send_sized(dusk_chan *chan, const void *value, size_t size);
DUSK_DIRECT_API bool dusk_chan_recv_sized(dusk_chan *chan, void *value, size_t size);
DUSK_API enum dusk_chan_result dusk_chan_send_until_sized(dusk_chan *chan, const void *value,
                                                          size_t size, int64_t deadline);
DUSK_API enum dusk_chan_result dusk_chan_recv_until_sized(dusk_chan *chan, void *value, size_t size,
                                                          int64_t deadline);

#endif
