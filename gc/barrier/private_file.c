#include "gc/barrier/private_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/os.h"

/* Above the numbers that programs expect from open, and within the initial descriptor table:
 * growing that table stalls a multithreaded process for milliseconds. */
constexpr int MIN_DESCRIPTOR = 56;

bool private_file_adopt(struct private_file *file, long opened_descriptor) {
    if (opened_descriptor < 0)
        return false;
    int descriptor = (int)OS_SYSCALL(SYS_fcntl, opened_descriptor, F_DUPFD_CLOEXEC, MIN_DESCRIPTOR);
    OS_SYSCALL(SYS_close, opened_descriptor);
    struct stat status;
    if (descriptor < 0 || PRESERVE_ERRNO(fstat(descriptor, &status)) != 0)
        return false;
    *file = (struct private_file){descriptor, getpid(), status.st_dev, status.st_ino};
    return true;
}

static bool has_same_identity(const struct private_file *file) {
    struct stat status;
    return file->descriptor > 0 && PRESERVE_ERRNO(fstat(file->descriptor, &status)) == 0 &&
           status.st_dev == file->device && status.st_ino == file->inode;
}

bool private_file_is_open(const struct private_file *file) {
    return file->owner_pid == getpid() && has_same_identity(file);
}

void private_file_close(struct private_file *file) {
    if (has_same_identity(file))
        OS_SYSCALL(SYS_close, file->descriptor);
    *file = (struct private_file){0};
}
