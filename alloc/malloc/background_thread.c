#include "alloc/malloc/background_thread.h"

#include <pthread.h>

#include "alloc/malloc/mcache.h"
#include "base/module.h"
#include "base/os_thread.h"

/* Written by the constructor, and in the child of a fork. */
static pid_t process_id;
static size_t default_stack_bytes;

EARLY_CONSTRUCTOR static void record_process_defaults(void) {
    process_id = getpid();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &default_stack_bytes);
    pthread_attr_destroy(&attributes);
}

bool background_thread_can_start(uintptr_t caller) {
    if (getpid() == process_id && !module_is_in_loader(caller))
        return true;
    /* The thread's next slow path polls again. */
    mcache_current->slow_call_count = 0;
    return false;
}

bool background_thread_start(void *(*function)(void *)) {
    return os_start_thread_with_stack(function, nullptr, default_stack_bytes);
}

void background_thread_handle_fork(enum fork_step step) {
    if (step == FORK_CHILD)
        process_id = getpid();
}
