/* Starting a thread from inside malloc, whose caller may be libc or the dynamic loader.
 *
 * pthread_create is unsafe in three such cases:
 * - The loader calls malloc while its list of TLS modules is inconsistent.
 * - pthread_setattr_default_np and pthread_getattr_default_np call it under the lock of the default
 *   attributes. An explicit stack size avoids that lock.
 * - In the child of vfork, _Fork or a raw clone, libc's thread list and locks are the parent's.
 * libc holds its other relevant lock, that of the stack cache, only around free, which never starts
 * a thread. */
#pragma once

#include "base/fork.h"

/* caller is the return address of the allocation call. The thread has an mcache. */
bool background_thread_can_start(uintptr_t caller);

[[nodiscard]] bool background_thread_start(void *(*function)(void *));

void background_thread_handle_fork(enum fork_step step);
