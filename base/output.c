#include "base/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/os.h"

long output_write(long descriptor, const void *bytes, size_t size) {
    for (size_t offset = 0; offset < size;) {
        long written =
            OS_SYSCALL(SYS_write, descriptor, (const char *)bytes + offset, size - offset);
        if (written < 0 && written != -EINTR)
            return written;
        offset += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static long write_file(const char *path, int flags, long (*write)(long descriptor, void *argument),
                       void *argument) {
    long descriptor =
        OS_SYSCALL(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, 0666);
    if (descriptor < 0)
        return descriptor;
    long error = write(descriptor, argument);
    OS_SYSCALL(SYS_close, descriptor);
    return error;
}

long output_replace(const char *pattern, char path[OUTPUT_PATH_SIZE],
                    long (*write)(long descriptor, void *argument), void *argument) {
    const char *placeholder = strstr(pattern, "%p");
    if ((placeholder ? snprintf(path, OUTPUT_PATH_SIZE, "%.*s%d%s", (int)(placeholder - pattern),
                                pattern, getpid(), placeholder + 2)
                     : snprintf(path, OUTPUT_PATH_SIZE, "%s", pattern)) >= PATH_MAX)
        return -ENAMETOOLONG;
    /* A device, a pipe or a symbolic link, such as /dev/stdout, must not be replaced. */
    struct stat status;
    if (PRESERVE_ERRNO(lstat(path, &status)) == 0 && !S_ISREG(status.st_mode))
        return write_file(path, O_TRUNC | O_NONBLOCK, write, argument);
    char temporary_path[OUTPUT_PATH_SIZE + 32];
    snprintf(temporary_path, sizeof temporary_path, "%s.%d.new", path, os_get_thread_id());
    long error = write_file(temporary_path, O_CREAT | O_EXCL, write, argument);
    if (!error)
        error = OS_SYSCALL(SYS_renameat, AT_FDCWD, temporary_path, AT_FDCWD, path);
    if (error)
        OS_SYSCALL(SYS_unlinkat, AT_FDCWD, temporary_path, 0);
    return error;
}
