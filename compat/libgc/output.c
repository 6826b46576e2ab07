/* libgc's unbuffered output, and its abort callback. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "compat/libgc/abi.h"

static constexpr size_t MAX_MESSAGE_BYTES = 1024;

typedef void abort_function(const char *message);

static void ignore_abort(const char *) {
}

GC_VARIABLE(abort_function *, GC_on_abort) = ignore_abort;
GC_ACCESSORS(abort_function *, abort_func, GC_on_abort);

#define FORMAT_MESSAGE(message, format)                     \
    char message[MAX_MESSAGE_BYTES];                        \
    va_list arguments;                                      \
    va_start(arguments, format);                            \
    vsnprintf(message, sizeof(message), format, arguments); \
    va_end(arguments)

void libgc_abort(const char *format, ...) {
    FORMAT_MESSAGE(message, format);
    GC_on_abort(message);
    fatal("%s", message);
}

static int log_descriptor = STDERR_FILENO;

GC_CALL(void, GC_set_log_fd, int descriptor) {
    log_descriptor = descriptor;
}

static void write_text(int descriptor, const char *text) {
    for (ssize_t count = 0; *text && (count = write(descriptor, text, strlen(text))) > 0;)
        text += count;
}

#define DEFINE_PRINTER(name, descriptor)                                                 \
    __attribute__((format(printf, 1, 2))) GC_CALL(void, name, const char *format, ...) { \
        FORMAT_MESSAGE(message, format);                                                 \
        write_text(descriptor, message);                                                 \
    }

DEFINE_PRINTER(GC_printf, STDOUT_FILENO)
DEFINE_PRINTER(GC_err_printf, STDERR_FILENO)
DEFINE_PRINTER(GC_log_printf, log_descriptor)
