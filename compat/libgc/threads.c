#include "compat/libgc/threads.h"

#include <dlfcn.h>
#include <dusk/lifetime.h>
#include <dusk/new.h>
#include <dusk/thread.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/settings.h"
#include "compat/libgc/suspension.h"
#include "gc/client/threads.h"
#include "gc/threads/stack_bounds.h"

struct stack_base {
    void *bottom; /* libgc's term for the high end */
};

struct thread_start {
    call_function *function;
    void *argument;
};

/* Of the thread that started the library. */
GC_VARIABLE(void *, GC_stackbottom);

/* The variable that holds the bottom of this thread's current stack. It is also the thread's
 * handle. */
static THREAD_LOCAL void **bottom_variable;
static THREAD_LOCAL void *thread_bottom;
static THREAD_LOCAL bool is_registered;

GC_CALL(int, GC_get_stack_base, struct stack_base *base) {
    struct range stack;
    if (!stack_query_libc(&stack))
        return GC_UNIMPLEMENTED;
    base->bottom = (void *)stack.high;
    return GC_SUCCESS;
}

static void set_bottom_variable(void **variable) {
    struct stack_base base = {*variable};
    if (!base.bottom)
        GC_get_stack_base(&base);
    *variable = base.bottom;
    bottom_variable = variable;
    client_set_stack_top(variable);
}

void threads_register_first(void) {
    set_bottom_variable(&GC_stackbottom);
    is_registered = true;
}

static void **get_thread_handle(void) {
    libgc_start();
    if (!bottom_variable)
        set_bottom_variable(&thread_bottom);
    return bottom_variable;
}

GC_CALL(void *, GC_get_my_stackbottom, struct stack_base *base) {
    base->bottom = *get_thread_handle();
    return get_thread_handle();
}

GC_CALL(void, GC_set_stackbottom, void **handle, const struct stack_base *base) {
    *(handle ?: libgc_is_started() ? get_thread_handle() : &GC_stackbottom) = base->bottom;
}

GC_CALL(int, GC_thread_is_registered, void) {
    return is_registered;
}

GC_CALL(int, GC_register_my_thread, const struct stack_base *base) {
    libgc_start();
    if (is_registered)
        return GC_DUPLICATE;
    thread_bottom = base->bottom;
    set_bottom_variable(&thread_bottom);
    dusk_attach_thread();
    is_registered = true;
    return GC_SUCCESS;
}

GC_CALL(int, GC_unregister_my_thread, void) {
    is_registered = false;
    return GC_SUCCESS;
}

GC_CALL(void *, GC_call_with_stack_base, void *(*function)(struct stack_base *base, void *argument),
        void *argument) {
    struct stack_base base = {&base};
    void *result = function(&base, argument);
    dusk_keep_alive(&base);
    return result;
}

GC_CALL(void *, GC_do_blocking, call_function *function, void *argument) {
    return dusk_call_blocking(function, argument);
}

GC_CALL(void *, GC_call_with_gc_active, call_function *function, void *argument) {
    return client_call_unblocked(function, argument);
}

static void *run_registered(void *block) {
    struct thread_start start = *(struct thread_start *)block;
    dusk_root_free(block);
    GC_register_my_thread(&(struct stack_base){nullptr});
    return start.function(start.argument);
}

GC_CALL(int, GC_pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
        call_function *function, void *argument) {
    settings_start_markers();
    struct thread_start *start = dusk_root_malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct thread_start){function, argument};
    int error = client_pthread_functions.create(thread, attributes, run_registered, start);
    if (error)
        dusk_root_free(start);
    return error;
}

GC_CALL(int, GC_pthread_join, pthread_t thread, void **result) {
    return client_pthread_functions.join(thread, result);
}

GC_CALL(int, GC_pthread_detach, pthread_t thread) {
    return client_pthread_functions.detach(thread);
}

GC_CALL(int, GC_pthread_cancel, pthread_t thread) {
    return pthread_cancel(thread);
}

GC_CALL(void, GC_pthread_exit, void *result) {
    client_pthread_functions.exit(result);
}

GC_CALL(int, GC_pthread_sigmask, int how, const sigset_t *set, sigset_t *old) {
    sigset_t allowed_set;
    if (set && how != SIG_UNBLOCK) {
        allowed_set = *set;
        sigdelset(&allowed_set, GC_get_suspend_signal());
        set = &allowed_set;
    }
    return client_pthread_functions.mask_signals(how, set, old);
}

GC_CALL(void *, GC_dlopen, const char *path, int mode) {
    return dlopen(path, mode);
}

/* Overwrites stale pointers in the dead frames just below the caller's. */
GC_CALL(void *, GC_clear_stack, void *result) {
    char dead_frames[2 * KIB];
    explicit_bzero(dead_frames, sizeof dead_frames);
    return result;
}

typedef void corrector_function(void **stack_pointer, void *thread_id);

GC_PRIVATE_SETTING(corrector_function *, sp_corrector, nullptr);

static dusk_tracer *stack_tracer; /* under the lock */

static bool is_mapped(struct range range) {
    uintptr_t low = align_down(range.low, (size_t)getpagesize());
    return syscall(SYS_msync, low, range.high - low, MS_ASYNC) == 0;
}

/* dusk scans from the actual stack pointer in any case. While a thread is on a stack that the
 * client has not declared, it also scans the whole of the thread's own. */
static void report_corrected_stack(const struct client_thread *thread) {
    void *corrected = (void *)thread->stack_pointer;
    corrector_function *corrector = sp_corrector;
    if (corrector)
        corrector(&corrected, (void *)thread->id);
    struct range added = {(uintptr_t)corrected, thread->stack_top};
    if (added.low == thread->stack_pointer || added.low >= added.high)
        return;
    if (range_contains(thread->own_stack, added.high - 1)) {
        if (!range_contains(thread->own_stack, thread->stack_pointer))
            return;
        added.high = thread->stack_pointer;
        added.low = max_size(added.low, thread->own_stack.low);
    }
    if (added.low < added.high && is_mapped(added))
        dusk_trace_range(stack_tracer, (void *)added.low, added.high - added.low);
}

void threads_report_corrected_stacks(dusk_tracer *tracer) {
    stack_tracer = tracer;
    if (sp_corrector)
        client_for_each_thread(report_corrected_stack);
}
