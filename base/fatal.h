/* Warnings and fatal errors. Nothing here allocates, locks or changes errno. */
#pragma once

#include "base/common.h"

/* Appends a newline, and writes the line with one system call. */
void print_line_to(int descriptor, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define print_line(...) print_line_to(2, __VA_ARGS__)

/* The same, to stderr with the prefix "dusk: ". */
#define print_warning(...) print_line("dusk: " __VA_ARGS__)

#define fatal(...) (print_line("dusk: fatal: " __VA_ARGS__), __builtin_abort())

/* Asserts an internal invariant, in every build type. */
#define CHECK(condition, message)                                                                \
    (LIKELY(condition) ? (void)0                                                                 \
                       : fatal("%s (%s:%d): the heap is corrupt, or this is a bug in dusk; try " \
                               "DUSK_OPTIONS=checks=1,verify=1",                                 \
                               message, __FILE_NAME__, __LINE__))
