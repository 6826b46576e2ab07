/* Differences between glibc and musl that concern every layer. Each branch defines:
 *
 *   LIBC_RESERVED_SIGNALS           libc's internal signals, which must never be blocked
 *   LIBC_RENDEZVOUS_SIGNALS         the subset whose handlers wait for every thread, so that even a
 *                                   stopped thread must handle them
 *   LIBC_FIRST_FREE_SIGNAL          the first real-time signal that is not reserved
 *   LIBC_REALLOC_FREES              whether realloc to a size of 0 frees the block
 *   LIBC_EXIT_RESUMES               whether exit runs a handler that a destructor registers, and
 *                                   continues with the remaining ones if that handler calls exit
 *   libc_is_single_threaded()
 *   libc_needs_no_atomics()         the same if that takes one load, and otherwise false
 *   libc_clear_single_threaded()    makes libc_needs_no_atomics false
 *   libc_describe_error(error)      does not allocate
 *   libc_get_main_stack_limit(low)  the lowest address that the main stack may grow to, given the
 *                                   lower bound from pthread_getattr_np
 *   libc_lock_stream_list()         excludes fflush(nullptr); see fork.c. The child of a fork
 * resets the lock instead of unlocking it */
#pragma once

#include <pthread.h>
#include <string.h>

#include "base/os.h"

#ifdef __GLIBC__

#include <sys/single_threaded.h>

#define LIBC_RESERVED_SIGNALS (OS_SIGNAL_BIT(32) | OS_SIGNAL_BIT(33))
#define LIBC_RENDEZVOUS_SIGNALS ((uint64_t)0)
#define LIBC_FIRST_FREE_SIGNAL 34
#define LIBC_REALLOC_FREES true
#define LIBC_EXIT_RESUMES true

static inline bool libc_is_single_threaded(void) {
    return __libc_single_threaded;
}

static inline void libc_clear_single_threaded(void) {
    __atomic_store_n(&__libc_single_threaded, false, __ATOMIC_SEQ_CST);
}

#define libc_needs_no_atomics libc_is_single_threaded
#define libc_describe_error strerrordesc_np
#define libc_get_main_stack_limit(low) (low)

void libc_lock_stream_list(void) __asm__("_IO_list_lock");
void libc_unlock_stream_list(void) __asm__("_IO_list_unlock");
void libc_reset_stream_list_lock(void) __asm__("_IO_list_resetlock");

#else

#include <limits.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#define LIBC_RESERVED_SIGNALS (OS_SIGNAL_BIT(32) | OS_SIGNAL_BIT(33) | OS_SIGNAL_BIT(34))
#define LIBC_RENDEZVOUS_SIGNALS OS_SIGNAL_BIT(34)
#define LIBC_FIRST_FREE_SIGNAL 35
#define LIBC_REALLOC_FREES false
#define LIBC_EXIT_RESUMES false

/* What a pthread_t points at, since musl 1.2. */
struct musl_thread {
    struct musl_thread *self;
    const uintptr_t *modules;            /* the module count, then each module's TLS block */
    struct musl_thread *previous, *next; /* a circular list of all threads */
    uintptr_t others[12];
    const uintptr_t *keys;
};

static inline bool libc_is_single_threaded(void) {
    const struct musl_thread *self = (const struct musl_thread *)pthread_self();
    return __atomic_load_n(&self->next, __ATOMIC_RELAXED) == self;
}

#define libc_needs_no_atomics() false
#define libc_clear_single_threaded() ((void)0)
#define libc_describe_error strerror

/* musl reports only the current extent. The AT_EXECFN string is at the top of the stack. */
static inline uintptr_t libc_get_main_stack_limit(uintptr_t low) {
    struct rlimit limit = {0, 0};
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t top = getauxval(AT_EXECFN) + PATH_MAX + WORD_SIZE;
    return min_size(low, top - min_size(limit.rlim_cur, 128 * MIB));
}

void libc_lock_stream_list(void) PRIVATE_EXPORT(libc_lock_stream_list);
void libc_unlock_stream_list(void) PRIVATE_EXPORT(libc_unlock_stream_list);
#define libc_reset_stream_list_lock libc_unlock_stream_list

#endif
