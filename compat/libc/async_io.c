/* POSIX AIO. A request's control block, buffer and notification are roots until it completes. */
#include <aio.h>

#include "compat/libc/async_request.h"
#include "compat/libc/versioned.h"

#ifdef __GLIBC__
static constexpr size_t STATUS_OFFSET = offsetof(struct aiocb, __error_code);
typedef struct aiocb *const request_pointer;
#else
static constexpr size_t STATUS_OFFSET = offsetof(struct aiocb, __err);
typedef struct aiocb *const restrict request_pointer;
#endif

static bool is_in_progress(uintptr_t key) {
    return async_request_has_status(key, STATUS_OFFSET, EINPROGRESS);
}

static struct libc_root_class requests = {.is_in_use = is_in_progress, .is_cleared_by_fork = true};

static struct async_request describe_request(const struct aiocb *block) {
    return (struct async_request){
        &requests, {block, (const void *)block->aio_buf}, {block->aio_sigevent}};
}

struct submission {
    struct async_request_list pinned;
    uintptr_t callback_value;
};

static struct submission begin_submission(struct aiocb *block) {
    struct submission submission = {.callback_value =
                                        async_request_pin_callback(&block->aio_sigevent)};
    struct async_request request = describe_request(block);
    async_request_pin(&request, &submission.pinned);
    return submission;
}

/* Returns `result`, which is libc's. */
static int end_submission(struct submission *submission, int result) {
    async_request_unpin(&submission->pinned);
    if (result != 0)
        async_request_cancel_callback(submission->callback_value);
    return result;
}

WRAPPER(int, aio_read, struct aiocb *block) {
    struct submission submission = begin_submission(block);
    return end_submission(&submission, ORIGINAL(aio_read)(block));
}

WRAPPER(int, aio_write, struct aiocb *block) {
    struct submission submission = begin_submission(block);
    return end_submission(&submission, ORIGINAL(aio_write)(block));
}

WRAPPER(int, aio_fsync, int operation, struct aiocb *block) {
    struct submission submission = begin_submission(block);
    return end_submission(&submission, ORIGINAL(aio_fsync)(operation, block));
}

/* glibc's aio_error waits for the lock under which the notification is sent, and musl's thread has
 * a copy of the event. So once the request is complete, its control block and its buffer, which
 * have the first two keys, need no grace period. */
WRAPPER(ssize_t, aio_return, struct aiocb *block) {
    if (libc_roots_has_entries(&requests) && aio_error(block) != EINPROGRESS) {
        libc_roots_remove(&requests, (uintptr_t)block);
        libc_roots_remove(&requests, (uintptr_t)block + 1);
    }
    return ORIGINAL(aio_return)(block);
}

/* A failure may leave some requests queued, so it cancels no callback. */
VERSIONED_WRAPPER("GLIBC_2.34", int, lio_listio, int mode, request_pointer *restrict list,
                  int count, struct sigevent *restrict event) {
    if ((mode != LIO_WAIT && mode != LIO_NOWAIT) || count < 0)
        return ORIGINAL(lio_listio)(mode, list, count, event);
    bool has_event = event && mode == LIO_NOWAIT;
    if (has_event)
        async_request_pin_callback(event);
    struct async_request_list pinned = {};
    for (int i = 0; i < count; i++) {
        if (!list[i] || list[i]->aio_lio_opcode == LIO_NOP)
            continue;
        struct async_request request = describe_request(list[i]);
        if (has_event) {
            request.pointers[2] = event; /* musl does not copy it */
            request.events[1] = *event;
        }
        async_request_pin_callback(&list[i]->aio_sigevent);
        async_request_pin(&request, &pinned);
    }
    int result = ORIGINAL(lio_listio)(mode, list, count, event);
    async_request_unpin(&pinned);
    return result;
}

#ifdef __GLIBC__
/* On a 64-bit system struct aiocb64 has the same layout. */
WRAPPER(int, aio_read64, struct aiocb64 *block) {
    return wrapper_aio_read((struct aiocb *)block);
}

WRAPPER(int, aio_write64, struct aiocb64 *block) {
    return wrapper_aio_write((struct aiocb *)block);
}

WRAPPER(ssize_t, aio_return64, struct aiocb64 *block) {
    return wrapper_aio_return((struct aiocb *)block);
}

WRAPPER(int, aio_fsync64, int operation, struct aiocb64 *block) {
    return wrapper_aio_fsync(operation, (struct aiocb *)block);
}

WRAPPER(int, lio_listio64, int mode, struct aiocb64 *const *restrict list, int count,
        struct sigevent *restrict event) {
    return wrapper_lio_listio(mode, (struct aiocb *const *)list, count, event);
}
#endif
