/* The handlers that run at exit, at dlclose and at the end of a thread. libc lists them in malloc
 * memory, so one with a collected argument is registered through a root block. */
#include <dusk/new.h>
#include <stdlib.h>

#include "base/interpose.h"
#include "gc/roots/libc_roots.h"

typedef void destructor_function(void *argument);
typedef int registration_function(destructor_function *function, void *argument, void *module);

struct handler {
    void *function, *argument;
};

/* Returns null if memory is short. */
static struct handler *create_handler(void *function, void *argument) {
    struct handler *handler = dusk_root_malloc(sizeof *handler);
    if (handler)
        *handler = (struct handler){function, argument};
    return handler;
}

static struct handler consume_handler(struct handler *handler) {
    struct handler copy = *handler;
    dusk_root_free(handler);
    return copy;
}

static void run_destructor(void *record) {
    struct handler handler = consume_handler(record);
    ((destructor_function *)handler.function)(handler.argument);
}

static int register_destructor(registration_function *original, destructor_function *function,
                               void *argument, void *module) {
    if (!libc_roots_is_collected(argument))
        return original(function, argument, module);
    struct handler *handler = create_handler((void *)function, argument);
    int result = handler ? original(run_destructor, handler, module) : -1;
    if (result != 0)
        dusk_root_free(handler);
    return result;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C++ ABI's names. */
registration_function __cxa_atexit;

WRAPPER(int, __cxa_atexit, destructor_function *function, void *argument, void *module) {
    return register_destructor(ORIGINAL(__cxa_atexit), function, argument, module);
}

#ifdef __GLIBC__

registration_function __cxa_thread_atexit_impl;

WRAPPER(int, __cxa_thread_atexit_impl, destructor_function *function, void *argument,
        void *module) {
    return register_destructor(ORIGINAL(__cxa_thread_atexit_impl), function, argument, module);
}

typedef void exit_function(int status, void *argument);

static void run_exit_function(int status, void *record) {
    struct handler handler = consume_handler(record);
    ((exit_function *)handler.function)(status, handler.argument);
}

WRAPPER(int, on_exit, exit_function *function, void *argument) {
    if (!libc_roots_is_collected(argument))
        return ORIGINAL(on_exit)(function, argument);
    struct handler *handler = create_handler((void *)function, argument);
    int result = handler ? ORIGINAL(on_exit)(run_exit_function, handler) : -1;
    if (result != 0)
        dusk_root_free(handler);
    return result;
}

#endif
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
