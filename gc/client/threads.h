/* A client's access to threads and their stacks. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "base/range.h"

/* Whenever the calling thread runs on a stack other than its own, `*top` is that stack's high end.
 */
void client_set_stack_top(void *const *top) PRIVATE_EXPORT(client_set_stack_top);

/* Calls function(argument) outside the blocking region that the thread is in, if any. */
void *client_call_unblocked(void *(*function)(void *argument), void *argument)
    PRIVATE_EXPORT(client_call_unblocked);

int client_get_stop_signal(void) PRIVATE_EXPORT(client_get_stop_signal);

struct client_thread {
    pthread_t id;
    uintptr_t stack_pointer;
    uintptr_t stack_top; /* as the client knows it */
    struct range own_stack;
};

/* In a pause: visits the attached threads, including the caller. */
void client_for_each_thread(void (*visit)(const struct client_thread *thread))
    PRIVATE_EXPORT(client_for_each_thread);

/* dusk's interposed functions. libc's take precedence in a program that links libc first. */
struct pthread_functions {
    typeof(pthread_create) *create;
    typeof(pthread_join) *join;
    typeof(pthread_detach) *detach;
    typeof(pthread_exit) *exit;
    typeof(pthread_sigmask) *mask_signals;
    typeof(sigaction) *set_signal_action;
};

extern const struct pthread_functions
    client_pthread_functions PRIVATE_EXPORT(client_pthread_functions);
