/* The mutex fast paths, and the two halves of DUSK_HOLD. Bit 0 of `state` is the lock. */
#ifndef DUSK_INTERNAL_SYNC_H
#define DUSK_INTERNAL_SYNC_H

#include <dusk/internal/api.h>

DUSK_API void dusk_mutex_lock_slow(dusk_mutex *mutex);
DUSK_DIRECT_API void dusk_mutex_unlock_slow(dusk_mutex *mutex);

DUSK_PUBLIC_INLINE bool dusk_mutex_try_lock(dusk_mutex *mutex) {
    return !(__atomic_fetch_or(&mutex->state, 1, __ATOMIC_ACQUIRE) & 1);
}

DUSK_PUBLIC_INLINE void dusk_mutex_lock(dusk_mutex *mutex) {
    if (DUSK_UNLIKELY(!dusk_mutex_try_lock(mutex)))
        dusk_mutex_lock_slow(mutex);
}

DUSK_PUBLIC_INLINE void dusk_mutex_unlock(dusk_mutex *mutex) {
    unsigned expected_state = 1;
    if (DUSK_UNLIKELY(!__atomic_compare_exchange_n(&mutex->state, &expected_state, 0, false,
                                                   __ATOMIC_RELEASE, __ATOMIC_RELAXED)))
        dusk_mutex_unlock_slow(mutex);
}

DUSK_INLINE void *dusk_lock_held_mutex_(dusk_mutex *mutex) {
    dusk_mutex_lock(mutex);
    return mutex;
}

static inline void dusk_unlock_held_mutex_(void *mutex) {
    dusk_mutex_unlock((dusk_mutex *)mutex);
}

#endif
