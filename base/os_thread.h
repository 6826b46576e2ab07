/* Starting dusk's internal threads. */
#pragma once

#include "base/common.h"

/* Starts a detached thread, with the program's signals blocked. This allocates, and takes libc's
 * locks. A stack_bytes of 0 selects libc's default, which takes the lock of its default attributes
 * too. */
[[nodiscard]] bool os_start_thread_with_stack(void *(*function)(void *), void *argument,
                                              size_t stack_bytes);

static inline bool os_start_thread(void *(*function)(void *), void *argument) {
    return os_start_thread_with_stack(function, argument, 0);
}

/* The same, with retries for 200 ms: a thread limit also counts other processes' threads, and
 * threads that have just exited. */
[[nodiscard]] bool os_start_thread_with_retry(void *(*function)(void *));

/* True inside these calls, so that the pthread_create interposer recognizes internal threads. */
extern THREAD_LOCAL bool os_is_starting_thread;
