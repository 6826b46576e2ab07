/* glibc's getaddrinfo_a. A request's control block, arguments and notification are roots until it
 * completes or is cancelled. */
#include <netdb.h>

#include "base/interpose.h"
#include "compat/libc/async_request.h"

#ifdef __GLIBC__

static bool is_in_progress(uintptr_t key) {
    return async_request_has_status(key, offsetof(struct gaicb, __return), EAI_INPROGRESS);
}

static struct libc_root_class requests = {.is_in_use = is_in_progress, .is_cleared_by_fork = true};

/* A failure may leave some requests queued, so it cancels no callback. */
WRAPPER(int, getaddrinfo_a, int mode, struct gaicb **restrict list, int count,
        struct sigevent *restrict event) {
    struct sigevent list_event = event && mode == GAI_NOWAIT ? *event : (struct sigevent){};
    async_request_pin_callback(&list_event);
    struct async_request_list pinned = {};
    for (int i = 0; i < count; i++) {
        const struct gaicb *block = list[i];
        if (block)
            async_request_pin(&(struct async_request){&requests,
                                                      {block, block->ar_name, block->ar_service,
                                                       block->ar_request},
                                                      {list_event}},
                              &pinned);
    }
    int result = ORIGINAL(getaddrinfo_a)(mode, list, count, event ? &list_event : nullptr);
    async_request_unpin(&pinned);
    return result;
}

/* glibc leaves the status of a cancelled request at EAI_INPROGRESS. */
WRAPPER(int, gai_cancel, struct gaicb *block) {
    int result = ORIGINAL(gai_cancel)(block);
    if (result == EAI_CANCELED)
        async_request_remove(&requests, block);
    return result;
}

#endif
