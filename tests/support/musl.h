/* Included before every test program on musl, to supply the glibc extensions that tests use. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define TEMP_FAILURE_RETRY(call)                            \
    __extension__({                                         \
        long result = 0;                                    \
        while ((result = (call)) == -1 && errno == EINTR) { \
        }                                                   \
        result;                                             \
    })

#define closefrom(first) syscall(SYS_close_range, first, ~0U, 0)
#define tgkill(process, thread, signal) syscall(SYS_tgkill, process, thread, signal)
#define sem_clockwait(semaphore, clock, deadline) sem_timedwait(semaphore, deadline)
#define pthread_attr_setaffinity_np(attributes, size, cpus) 0

/* musl declares these but does not define them. tests/platforms/skipped lists the cases that call
 * them. */
#pragma weak getcontext
#pragma weak makecontext
#pragma weak setcontext
#pragma weak swapcontext
