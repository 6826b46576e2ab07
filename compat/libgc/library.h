/* The initialization of the library, and its allocation lock. */
#pragma once

#include "base/atomic.h"

/* Defined in collection.c, which depends on every other module. */
extern const struct libgc_hooks {
    void (*initialize)(void);
} libgc_hooks;

/* A client need not call GC_init, so every call that has state calls libgc_start. */
void libgc_start(void);
bool libgc_is_started(void);

/* libgc's allocation lock. It is recursive, guards every table here, and is held by a pause. */
void libgc_lock(void);
void libgc_unlock(void);
bool libgc_holds_lock(void);

/* Around a client's callbacks in a pause, whose thread holds the lock already. */
void libgc_enter_callbacks(void);
void libgc_leave_callbacks(void);

/* Requests of 1 to this many bytes may take the inline path. Atomic. Any thread sets it to 0 so
 * that the next allocation calls allocate_prepare, which restores it. */
extern AO_t libgc_max_inline_size;
