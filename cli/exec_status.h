/* Exit statuses for a program that could not be executed. They match env(1) and the shell. */
#pragma once

#include <errno.h>

constexpr int EXIT_INTERNAL_ERROR = 125;
constexpr int EXIT_CANNOT_RUN = 126;
constexpr int EXIT_NOT_FOUND = 127;

static inline int get_exec_exit_status(int error) {
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
