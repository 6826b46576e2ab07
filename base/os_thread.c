#include "base/os_thread.h"

#include <pthread.h>

#include "base/libc.h"
#include "base/metadata.h"
#include "base/options/options.h"
#include "base/os.h"

constexpr uint64_t MAX_START_ATTEMPTS = 20;

THREAD_LOCAL bool os_is_starting_thread;

/* A sanitizer must see each thread start, and the library's own calls bypass its interceptor. */
typeof(pthread_create) sanitizer_pthread_create __asm__("__interceptor_pthread_create")
    __attribute__((weak));

/* libc's reserved signals stay unblocked, or setuid would hang. */
constexpr uint64_t BLOCKED_SIGNALS = ~LIBC_RESERVED_SIGNALS;

struct thread_start {
    void *(*function)(void *);
    void *argument;
};

static struct metadata_pool start_pool = {.size = sizeof(struct thread_start)};

static void *run_thread(void *record) {
    os_mask_signals(SIG_BLOCK, BLOCKED_SIGNALS);
    struct thread_start start = *(struct thread_start *)record;
    metadata_pool_free(&start_pool, record);
    return start.function(start.argument);
}

bool os_start_thread_with_stack(void *(*function)(void *), void *argument, size_t stack_bytes) {
    struct thread_start *start = metadata_pool_alloc(&start_pool);
    if (!start)
        return false;
    *start = (struct thread_start){function, argument};
    /* pthread_create may wait for a lock that a stopped thread holds, so the caller must still be
     * able to stop. The new thread blocks the stop signal itself. */
    uint64_t mask =
        os_mask_signals(SIG_BLOCK, BLOCKED_SIGNALS & ~OS_SIGNAL_BIT(option_get_stop_signal()));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread;
    os_is_starting_thread = true;
    typeof(pthread_create) *create =
        sanitizer_pthread_create ? sanitizer_pthread_create : pthread_create;
    int error = PRESERVE_ERRNO(create(&thread, &attributes, run_thread, start));
    os_is_starting_thread = false;
    pthread_attr_destroy(&attributes);
    os_mask_signals(SIG_SETMASK, mask);
    if (error)
        metadata_pool_free(&start_pool, start);
    return !error;
}

bool os_start_thread_with_retry(void *(*function)(void *)) {
    for (uint64_t attempt = 1; !os_start_thread(function, nullptr); attempt++) {
        if (attempt == MAX_START_ATTEMPTS)
            return false;
        os_sleep(attempt * MILLISECOND);
    }
    return true;
}
