/* <dusk/thread.h> */
#include <dusk/thread.h>

#include "gc/heap/mutator.h"
#include "gc/threads/blocking_region.h"

void dusk_attach_thread(void) {
    mutator_get_current();
}

void dusk_detach_thread(void) {
    /* Attached, it has a destructor that ends the exemption before its id can pass to another. */
    struct thread *self = thread_attach();
    if (self->goroutine_stack.high)
        fatal("dusk_detach_thread: a goroutine cannot detach the thread that it runs on");
    lock_acquire_unranked(&world_lock);
    mutator_detach(self);
    self->role = ROLE_DETACHED;
    lock_release_unranked(&world_lock);
}

void *dusk_call_blocking(void *(*function)(void *argument), void *argument) {
    return (void *)blocking_region_call((void *)function, (long)argument, 0, 0, 0, 0, 0);
}
