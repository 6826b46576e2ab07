
#include <dusk/sync.h>

#include "runtime/sched/unwind/panic.h"
#include "runtime/sync/mutex.h"

static void complete_once(void *argument) {
    dusk_once *once = argument;
    sanitizer_release(once);
    /* Release: publishes what the function did. Pairs with dusk_once_call. */
    AO_int_store_release(&once->done, true);
    mutex_unlock(&once->mutex);
}

static NOINLINE void call_slow(dusk_once *once, void (*function)(void *), void *argument) {
    mutex_lock(&once->mutex);
    if (once->done)
        complete_once(once);
    else
        panic_call_with_cleanup(function, argument, complete_once, once);
}

void dusk_once_call(dusk_once *once, void (*function)(void *argument), void *argument) {
    if (UNLIKELY(!AO_int_load_acquire(&once->done)))
        call_slow(once, function, argument);
    sanitizer_acquire(once);
}
