/* Calls in which libc runs the program's code under a lock of the thread's. A goroutine is pinned
 * for the callback. dlopen is not among them, since it depends on its caller's address: see
 * thread_exceptions_refresh. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

#include "base/interpose.h"
#include "gc/roots/libc_roots.h"
#include "runtime/sched/pin.h"
#include "runtime/sched/unwind/panic.h"

/* In glibc and in musl. */
constexpr int ONCE_DONE = 2;

struct call {
    long (*function)(long, long, long);
    long arguments[3];
    long result;
};

static void run_call(void *argument) {
    struct call *call = argument;
    call->result = call->function(call->arguments[0], call->arguments[1], call->arguments[2]);
}

static void end_pin(void *) {
    pin_end();
}

/* Calls a function of up to three integer or pointer arguments. */
static NOINLINE long call_pinned(void *function, long first, long second, long third) {
    struct call call = {function, {first, second, third}, 0};
    struct machine *machine = pin_find_machine();
    if (!machine)
        return call.function(first, second, third);
    pin_record_lock(machine);
    panic_call_with_cleanup(run_call, &call, end_pin, nullptr);
    return call.result;
}

static bool is_once_done(const void *once) {
    return AO_ptr_load_acquire((const int *)once) == ONCE_DONE;
}

WRAPPER(int, pthread_once, pthread_once_t *once, void (*function)(void)) {
    if (LIKELY(is_once_done(once)))
        return 0;
    return (int)call_pinned(ORIGINAL_ADDRESS(pthread_once), (long)once, (long)function, 0);
}

WRAPPER(void, call_once, once_flag *once, void (*function)(void)) {
    if (UNLIKELY(!is_once_done(once)))
        call_pinned(ORIGINAL_ADDRESS(call_once), (long)once, (long)function, 0);
}

WRAPPER(int, dlclose, void *handle) {
    return (int)call_pinned(ORIGINAL_ADDRESS(dlclose), (long)handle, 0, 0);
}

/* The cookie that libc gets. A stream may be opened before the scheduler starts, so each has one.
 */
struct cookie_stream {
    void *cookie;
    cookie_io_functions_t functions;
};

/* Collected cookies, by their cookie_stream. */
static struct libc_root_class cookie_roots;

static ssize_t read_cookie(void *record, char *buffer, size_t size) {
    const struct cookie_stream *stream = record;
    return call_pinned((void *)stream->functions.read, (long)stream->cookie, (long)buffer,
                       (long)size);
}

static ssize_t write_cookie(void *record, const char *buffer, size_t size) {
    const struct cookie_stream *stream = record;
    return call_pinned((void *)stream->functions.write, (long)stream->cookie, (long)buffer,
                       (long)size);
}

static int seek_cookie(void *record, off_t *offset, int whence) {
    const struct cookie_stream *stream = record;
    return (int)call_pinned((void *)stream->functions.seek, (long)stream->cookie, (long)offset,
                            whence);
}

static void free_cookie_stream(struct cookie_stream *stream) {
    if (libc_roots_has_entries(&cookie_roots))
        libc_roots_remove(&cookie_roots, (uintptr_t)stream);
    free(stream);
}

static int close_cookie(void *record) {
    struct cookie_stream *stream = record;
    int result = stream->functions.close
                     ? (int)call_pinned((void *)stream->functions.close, (long)stream->cookie, 0, 0)
                     : 0;
    free_cookie_stream(stream);
    return result;
}

WRAPPER(FILE *, fopencookie, void *cookie, const char *mode, cookie_io_functions_t functions) {
    struct cookie_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return nullptr;
    *stream = (struct cookie_stream){cookie, functions};
    /* A sanitizer's interceptor passes a record of its own, whose first word is the program's
     * cookie. */
    if (interpose_is_shared_library && sanitizer_contains_code((uintptr_t)functions.close))
        cookie = *(void **)cookie;
    if (libc_roots_is_collected(cookie))
        libc_roots_pin(&cookie_roots, (uintptr_t)stream, (uintptr_t)cookie);
    FILE *file = ORIGINAL(fopencookie)(
        stream, mode,
        (cookie_io_functions_t){functions.read ? read_cookie : nullptr,
                                functions.write ? write_cookie : nullptr,
                                functions.seek ? seek_cookie : nullptr, close_cookie});
    if (!file)
        free_cookie_stream(stream);
    return file;
}

#ifdef __GLIBC__

#include <printf.h>

/* The program's, by conversion character. Each is stored before libc can call print_conversion. */
static printf_function *printf_handlers[UCHAR_MAX + 1];

static int print_conversion(FILE *stream, const struct printf_info *info,
                            const void *const *arguments) {
    printf_function *handler = AO_ptr_load_acquire(&printf_handlers[(unsigned char)info->spec]);
    return (int)call_pinned((void *)handler, (long)stream, (long)info, (long)arguments);
}

WRAPPER(int, register_printf_specifier, int character, printf_function *handler,
        printf_arginfo_size_function *describe_arguments) {
    if (handler && character >= 0 && character <= UCHAR_MAX) {
        AO_ptr_store_release(&printf_handlers[character], handler);
        handler = print_conversion;
    }
    return ORIGINAL(register_printf_specifier)(character, handler, describe_arguments);
}

#endif
