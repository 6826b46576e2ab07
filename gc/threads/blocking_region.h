/* Blocking regions. A thread in one leaves the heap and every root unchanged, so a pause reads its
 * stack without a signal. All of these are async-signal-safe and preserve errno. */
#pragma once

#include "base/common.h"

/* The thread's registers are saved at or above `stack_pointer` (see context_call). Returns false,
 * and does nothing, if the thread is unregistered, in a critical section or in a region already. */
bool blocking_region_enter(uintptr_t stack_pointer);

/* Waits for a pause in progress. Returns whether the thread was in a region. */
bool blocking_region_leave(void);

/* Calls a function of up to six integer or pointer arguments in a region, and registers the thread
 * if need be. The arguments stay on the stack, so a collected buffer lives while the kernel fills
 * it. Cancellation leaves the region. */
long blocking_region_call(void *function, long a, long b, long c, long d, long e, long f);

struct suspended_region {
    bool was_blocked;
    uintptr_t stack_pointer;
    void *cleanup_record;
};

/* Around code of the program's that interrupts a region, or the entry to one. That code may leave
 * by longjmp, setcontext or an exception, in which case the region is never resumed. */
struct suspended_region blocking_region_suspend(void);
void blocking_region_resume(struct suspended_region region);

/* Call it before vfork, or a clone that shares memory. The child has the caller's thread-locals,
 * but not its registers, so it must enter no region on the caller's behalf. */
void blocking_region_expect_child(bool is_vfork);
