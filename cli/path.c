#include "cli/path.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/exec_status.h"

char *path_format(char path[PATH_MAX], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        errx(EXIT_INTERNAL_ERROR, "path is longer than PATH_MAX (%d): %.60s...", PATH_MAX, path);
    return path;
}

static bool is_executable(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    errno = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    return S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool path_search(char path[PATH_MAX], const char *program) {
    if (!*program || strchr(program, '/'))
        return is_executable(path_format(path, "%s", program));
    int error = ENOENT;
    for (const char *directory = getenv("PATH") ?: "/bin:/usr/bin";; directory++) {
        const char *end = strchrnul(directory, ':');
        int length = (int)(end - directory);
        if (is_executable(
                path_format(path, "%.*s%s/%s", length, directory, length ? "" : ".", program)))
            return true;
        if (errno == EACCES && access(path, F_OK) == 0)
            error = EACCES;
        directory = end;
        if (!*directory)
            break;
    }
    errno = error;
    return false;
}
