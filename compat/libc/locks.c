/* Locks that belong to a thread. A goroutine is pinned while it holds one, so it unlocks on the
 * thread that locked, and no other goroutine can pass for the owner.
 *
 * Until the scheduler starts, each wrapper is one or two tests and a jump to libc. An unlock is
 * also where a thread resumes a deferred wait for finalizers: see finalizer_backlog.h. */
#include <pthread.h>
#include <stdio.h>
#include <threads.h>

#include "base/interpose.h"
#include "gc/weak/finalizer_backlog.h"
#include "runtime/sched/pin.h"

/* No function here has more than three arguments, all integers or pointers. */
typedef int lock_function(long, long, long);

/* A robust mutex is acquired with EOWNERDEAD too. No result of the C11 calls has that value. */
static_assert(thrd_success == 0);

/* musl's lock functions call each other, and a static link wraps those calls too. So the outermost
 * records a lock or unlock only if no inner one has. */
static void record_lock_once(struct machine *machine, uint32_t previous_count) {
    if (machine->current->lock_count == previous_count)
        pin_record_lock(machine);
}

static NOINLINE int lock_and_pin(long first, long second, long third, lock_function *original) {
    struct machine *machine = pin_find_machine();
    if (!machine)
        return original(first, second, third);
    uint32_t previous_count = machine->current->lock_count;
    int result = original(first, second, third);
    if (result == 0 || result == EOWNERDEAD)
        record_lock_once(machine, previous_count);
    return result;
}

static inline bool is_wait_deferred(void) {
    return UNLIKELY(finalizer_backlog_is_wait_deferred[WAIT_SITE_UNLOCK]);
}

static NOINLINE int unlock_and_unpin(long first, long second, long third, lock_function *original) {
    struct machine *machine = pin_find_machine();
    if (!machine && !is_wait_deferred())
        return original(first, second, third);
    uint32_t previous_count = machine ? machine->current->lock_count : 0;
    int result = original(first, second, third);
    if (machine && result == 0 && machine->current->lock_count == previous_count)
        pin_record_unlock(machine);
    if (is_wait_deferred())
        finalizer_backlog_resume_wait(WAIT_SITE_UNLOCK);
    return result;
}

/* `next` starts as a function that resolves the original, so the fast path has no test for that. */
#define TRACKED(name, call_tracked, needs_tracking)                  \
    DECLARE_ORIGINAL(name, nullptr);                                 \
    static lock_function resolve_##name;                             \
    static lock_function *next_##name = resolve_##name;              \
    static int resolve_##name(long first, long second, long third) { \
        lock_function *original = ORIGINAL_ADDRESS(name);            \
        AO_ptr_store(&next_##name, original);                        \
        return original(first, second, third);                       \
    }                                                                \
    lock_function wrapper_##name __asm__(WRAPPER_NAME(name))         \
        __attribute__((visibility("default")));                      \
    int wrapper_##name(long first, long second, long third) {        \
        if (LIKELY(!(needs_tracking)))                               \
            return next_##name(first, second, third);                \
        return call_tracked(first, second, third, next_##name);      \
    }
#define LOCK(name) TRACKED(name, lock_and_pin, processors_are_published)
#define UNLOCK(name) TRACKED(name, unlock_and_unpin, processors_are_published || is_wait_deferred())

LOCK(pthread_mutex_lock)
LOCK(pthread_mutex_trylock)
LOCK(pthread_mutex_timedlock)
UNLOCK(pthread_mutex_unlock)

LOCK(pthread_rwlock_rdlock)
LOCK(pthread_rwlock_tryrdlock)
LOCK(pthread_rwlock_timedrdlock)
LOCK(pthread_rwlock_wrlock)
LOCK(pthread_rwlock_trywrlock)
LOCK(pthread_rwlock_timedwrlock)
UNLOCK(pthread_rwlock_unlock)

LOCK(pthread_spin_lock)
LOCK(pthread_spin_trylock)
UNLOCK(pthread_spin_unlock)

LOCK(mtx_lock)
LOCK(mtx_trylock)
LOCK(mtx_timedlock)
UNLOCK(mtx_unlock)

LOCK(ftrylockfile)

#ifdef __GLIBC__
LOCK(pthread_mutex_clocklock)
LOCK(pthread_rwlock_clockrdlock)
LOCK(pthread_rwlock_clockwrlock)
#elifdef WRAP_AT_LINK_TIME
/* musl's condition variables and keys lock through a public name, and unlock by these. */
UNLOCK(__pthread_mutex_unlock)
UNLOCK(__pthread_rwlock_unlock)
#endif

WRAPPER(void, flockfile, FILE *stream) {
    struct machine *machine = pin_find_machine();
    uint32_t previous_count = machine ? machine->current->lock_count : 0;
    ORIGINAL(flockfile)(stream);
    if (machine)
        record_lock_once(machine, previous_count);
}

WRAPPER(void, funlockfile, FILE *stream) {
    ORIGINAL(funlockfile)(stream);
    pin_end();
}
