#pragma once

#include <limits.h>

/* Formats into `path` and returns it. Exits with an error if the result exceeds PATH_MAX. */
char *path_format(char path[PATH_MAX], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Stores in `path` the file that execvp would execute for `program`. Returns false and sets
 * errno if there is none. */
[[nodiscard]] bool path_search(char path[PATH_MAX], const char *program);
