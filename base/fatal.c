#include "base/fatal.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os.h"

void print_line_to(int descriptor, const char *format, ...) {
    char line[768];
    va_list arguments;
    va_start(arguments, format);
    int full_length = PRESERVE_ERRNO(vsnprintf(line, sizeof line, format, arguments));
    va_end(arguments);
    size_t length = min_size((size_t)full_length, sizeof line - 1);
    /* User input may be quoted here, and must not add lines or terminal control sequences. */
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    line[length++] = '\n';
    OS_SYSCALL(SYS_write, descriptor, line, length);
}
