/* Synchronization primitives. Each starts as all zeroes, and none needs destroying. Each may be
 * stored anywhere, including a collected object, and must not be copied once it is in use. No lock
 * is recursive, and any goroutine may unlock one. The members of all these structs are private. */
#ifndef DUSK_SYNC_H
#define DUSK_SYNC_H

#include <dusk/panic.h>

struct dusk_waiters {
    struct dusk_waiter *first, *last;
};

struct dusk_semaphore {
    unsigned lock, count;
    struct dusk_waiters waiters;
};

typedef struct dusk_mutex {
    unsigned state;
    struct dusk_waiters waiters;
} dusk_mutex;

/* Once a waiter has been starved for a millisecond, the mutex is handed to its waiters in FIFO
 * order.
 * Effects: may wait and change threads. */
DUSK_PUBLIC_INLINE void dusk_mutex_lock(dusk_mutex *mutex);

/* Returns whether it locked the mutex. Effects: none. */
DUSK_PUBLIC_INLINE bool dusk_mutex_try_lock(dusk_mutex *mutex);

/* Effects: none. Errors: panics if the mutex is not locked. */
DUSK_PUBLIC_INLINE void dusk_mutex_unlock(dusk_mutex *mutex);

/* Locks until the enclosing block is left, or a panic passes through it.
 * Effects: may wait and change threads. */
#define DUSK_HOLD(mutex) DUSK_DEFER(dusk_unlock_held_mutex_, dusk_lock_held_mutex_(mutex))

typedef struct dusk_rwmutex {
    unsigned readers, departing;
    dusk_mutex writers;
    struct dusk_semaphore reader_gate, writer_gate;
} dusk_rwmutex;

/* A waiting writer blocks new readers. Effects and errors: as for the three mutex functions. */
DUSK_API void dusk_rwmutex_lock(dusk_rwmutex *mutex);
DUSK_API bool dusk_rwmutex_try_lock(dusk_rwmutex *mutex);
DUSK_API void dusk_rwmutex_unlock(dusk_rwmutex *mutex);
DUSK_DIRECT_API void dusk_rwmutex_read_lock(dusk_rwmutex *mutex);
DUSK_API bool dusk_rwmutex_try_read_lock(dusk_rwmutex *mutex);
DUSK_DIRECT_API void dusk_rwmutex_read_unlock(dusk_rwmutex *mutex);

typedef struct dusk_waitgroup {
    size_t state;
    struct dusk_waiters waiters;
} dusk_waitgroup;

/* Effects: none. Errors: each panics if the counter becomes negative. */
DUSK_DIRECT_API void dusk_waitgroup_add(dusk_waitgroup *group, int count);
DUSK_DIRECT_API void dusk_waitgroup_done(dusk_waitgroup *group);

/* Returns when the counter is zero. Effects: may wait and change threads. */
DUSK_API void dusk_waitgroup_wait(dusk_waitgroup *group);

typedef struct dusk_cond {
    unsigned lock;
    struct dusk_waiters waiters;
} dusk_cond;

/* Unlocks `mutex`, waits for a signal and locks it again. There are no spurious wake-ups. The
 * `until` form returns false if the deadline passed first.
 * Effects: may wait and change threads. Errors: panics if `mutex` is not locked. */
DUSK_API void dusk_cond_wait(dusk_cond *cond, dusk_mutex *mutex);
DUSK_API bool dusk_cond_wait_until(dusk_cond *cond, dusk_mutex *mutex, int64_t deadline);

/* Wake the oldest waiter, and all waiters. Effects: none. */
DUSK_API void dusk_cond_signal(dusk_cond *cond);
DUSK_API void dusk_cond_broadcast(dusk_cond *cond);

typedef struct dusk_once {
    unsigned done;
    dusk_mutex mutex;
} dusk_once;

/* The first call runs `function`, and the others wait until it has returned or panicked.
 * Effects: may wait and change threads, and those of `function`. */
DUSK_DIRECT_API void dusk_once_call(dusk_once *once, void (*function)(void *argument),
                                    void *argument);

#include <dusk/internal/sync.h>

#endif
