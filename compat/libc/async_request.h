/* What POSIX AIO and getaddrinfo_a share. libc queues a request in malloc memory, and no call
 * reports its end, so cycles poll the status field of its control block. */
#pragma once

#include <signal.h>

#include "gc/roots/libc_roots.h"

static constexpr size_t ASYNC_REQUEST_MAX_POINTERS = 4;

struct async_request {
    /* Its `is_in_use` is given a key, for async_request_has_status. */
    struct libc_root_class *class;

    /* The control block, which is never null, and what libc reads through it. The key of each is
     * the control block's address plus its index. */
    const void *pointers[ASYNC_REQUEST_MAX_POINTERS];

    /* Copies of the request's own sigevent and of its list's, or zeroes. */
    struct sigevent events[2];
};

/* The entries that one call has pinned. Initialise it with zeroes. */
struct async_request_list {
    struct libc_root_class *class;
    uintptr_t *keys; /* from internal_alloc */
    size_t count, capacity;
};

/* Call the first for each request before submitting it, and the second once afterwards. By then the
 * program may have freed the control blocks, so they are not read again. */
void async_request_pin(const struct async_request *request, struct async_request_list *pinned);
void async_request_unpin(struct async_request_list *pinned);

/* For a request that will never change its status. */
void async_request_remove(struct libc_root_class *class, const void *control_block);

/* Whether the int at `offset` in the control block of `key` is readable and equals `status`. The
 * sign bit is ignored, since musl sets it while a thread waits. */
bool async_request_has_status(uintptr_t key, size_t offset, int status);

/* If `event` starts a thread with a collected value, pins the value until that thread runs, and
 * replaces the event's function with one that unpins it and then calls the program's. The
 * replacement stays valid for good, so the program may submit the same event again.
 *
 * Returns the pinned value or 0, for async_request_cancel_callback. */
uintptr_t async_request_pin_callback(struct sigevent *event);

/* For a submission that failed, so that no thread will start. */
void async_request_cancel_callback(uintptr_t value);
