/* Thread registration, for hosts that load dusk with dlopen or that block outside libc's functions.
 * Other programs need none of this. */
#ifndef DUSK_THREAD_H
#define DUSK_THREAD_H

#include <dusk/internal/api.h>

/* From now on every pause stops this thread and scans its roots. A
 * thread's first allocation or store with the barrier does the same.
 * Effects: blocks during a pause. Errors: aborts when out of memory. */
DUSK_API void dusk_attach_thread(void);

/* Declares that the thread holds no collected pointer, so pauses neither signal it nor scan its
 * stack or thread-locals until it attaches again. An exiting thread need not call this.
 * Effects: blocks during a pause. Errors: aborts in a goroutine. */
DUSK_API void dusk_detach_thread(void);

/* Returns function(argument), during which no pause signals the thread, so no system call is
 * interrupted. The caller's pointers stay alive. `function` must not call dusk, or store or move a
 * collected pointer. Preserves the function's errno.
 * Effects: on return, blocks until a pause in progress ends. */
DUSK_API void *dusk_call_blocking(void *(*function)(void *argument), void *argument);

#endif
