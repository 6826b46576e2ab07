/* Mutexes, for the rest of the runtime. See mutex.c. */
#pragma once

#include "runtime/sched/wait.h"

/* For dusk's own use of a mutex: ThreadSanitizer sees the inline paths only in the program. */
static inline void mutex_lock(dusk_mutex *mutex) {
    dusk_mutex_lock(mutex);
    sanitizer_acquire(mutex);
}

static inline bool mutex_try_lock(dusk_mutex *mutex) {
    bool locked = dusk_mutex_try_lock(mutex);
    if (locked)
        sanitizer_acquire(mutex);
    return locked;
}

static inline void mutex_unlock(dusk_mutex *mutex) {
    sanitizer_release(mutex);
    dusk_mutex_unlock(mutex);
}

/* Panics, naming `call`, unless the mutex is locked. */
void mutex_require_locked(const dusk_mutex *mutex, const char *call);

/* Inside the runtime. Returns false if it was not locked. */
bool mutex_unlock_inside(struct machine *machine, dusk_mutex *mutex);
