#include "require.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* Does not allocate, because the heap may be corrupt. */
void require_report_failure(const char *file, int line, const char *condition, const char *format,
                            ...) {
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: required %s%s%s\n", file, line, condition, *detail ? ": " : "", detail);
    _exit(1);
}
