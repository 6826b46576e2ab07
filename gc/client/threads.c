#include "gc/client/threads.h"

#include "gc/roots/stacks.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/stop_the_world.h"

void client_set_stack_top(void *const *top) {
    AO_ptr_store(&thread_attach()->client_stack_top, top);
}

void *client_call_unblocked(void *(*function)(void *argument), void *argument) {
    struct suspended_region region = blocking_region_suspend();
    void *result = function(argument);
    blocking_region_resume(region);
    return result;
}

void client_for_each_thread(void (*visit)(const struct client_thread *thread)) {
    FOR_EACH_THREAD(thread) {
        if (thread->is_attached && stack_is_readable(thread))
            visit(&(struct client_thread){
                (pthread_t)thread->control_block, stack_get_position(thread),
                thread->client_stack_top ? (uintptr_t)*thread->client_stack_top
                                         : thread->stack.high,
                thread->stack});
    }
}

int client_get_stop_signal(void) {
    return STOP_SIGNAL;
}

const struct pthread_functions client_pthread_functions = {
    pthread_create, pthread_join, pthread_detach, pthread_exit, pthread_sigmask, sigaction};
