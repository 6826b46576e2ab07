#include "base/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/os.h"

/* Fields of /proc/PID/task/TID/stat, counted from 1. */
enum stat_field { STAT_STATE = 3, STAT_FLAGS = 9, STAT_STACK_START = 28 };

/* The kernel's PF_ flags. */
enum task_flag : unsigned long {
    TASK_EXITING = 0x4,
    TASK_IO_WORKER = 0x10,
    TASK_USER_WORKER = 0x4000,
};

/* More than the largest arrays of arguments and environment variables. */
static constexpr size_t MAX_STARTUP_BYTES = 64 * MIB;

/* The start of struct procmap_query, from Linux 6.11. The kernel accepts a shorter struct. */
struct mapping_query {
    uint64_t size, flags, address;
    uint64_t low, high, access;
};
static constexpr uint64_t QUERY_ACCESS_WRITABLE = 2;
static constexpr unsigned PROCMAP_QUERY_REQUEST = _IOC(_IOC_READ | _IOC_WRITE, 'f', 17, 104);

/* Not on the stack, which may be small. */
static alignas(struct dirent) char buffer[8192];

/* The directory has a link from each thread's, and two of its own. */
size_t procfs_count_threads(void) {
    struct stat status;
    return PRESERVE_ERRNO(stat("/proc/self/task", &status)) == 0
               ? saturating_sub(status.st_nlink, 2)
               : 0;
}

bool procfs_read_thread(pid_t id, struct procfs_thread *thread) {
    char text[640];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", id);
    /* The thread's name, in parentheses, may contain any character. */
    const char *field = os_read_file(text, text, sizeof text) ? strrchr(text, ')') : nullptr;
    unsigned long flags = 0;
    for (int number = STAT_STATE; field && (field = strchr(field, ' ')); number++) {
        unsigned long value = PRESERVE_ERRNO(strtoul(++field, nullptr, 10));
        if (number == STAT_STATE)
            thread->state = *field;
        if (number == STAT_FLAGS)
            flags = value;
        if (number == STAT_STACK_START) {
            thread->is_exiting = flags & TASK_EXITING;
            thread->is_kernel_worker = flags & (TASK_IO_WORKER | TASK_USER_WORKER);
            /* The kernel puts AT_RANDOM on the stack that it starts the process with. */
            thread->is_emulated = value && getauxval(AT_RANDOM) - value > MAX_STARTUP_BYTES;
            return true;
        }
    }
    return false;
}

char procfs_get_thread_state(pid_t id) {
    struct procfs_thread thread = {};
    return procfs_read_thread(id, &thread) ? thread.state : (char)0;
}

bool procfs_for_each_thread(void (*visit)(pid_t id)) {
    long directory = OS_SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    if (directory < 0)
        return false;
    long length = 0;
    while ((length = OS_SYSCALL(SYS_getdents64, directory, buffer, sizeof buffer)) > 0) {
        for (long offset = 0; offset < length;) {
            const struct dirent *entry = (const struct dirent *)&buffer[offset];
            pid_t id = (pid_t)PRESERVE_ERRNO(strtol(entry->d_name, nullptr, 10));
            if (id > 0)
                visit(id);
            offset += entry->d_reclen;
        }
    }
    OS_SYSCALL(SYS_close, directory);
    return length == 0;
}

uint64_t procfs_get_pending_signals(pid_t id) {
    static const char label[] = "\nSigPnd:";
    (void)snprintf(buffer, sizeof buffer, "/proc/self/task/%d/status", id);
    const char *field =
        os_read_file(buffer, buffer, sizeof buffer) ? strstr(buffer, label) : nullptr;
    char *end = nullptr;
    uint64_t signals = field ? PRESERVE_ERRNO(strtoull(field + sizeof label - 1, &end, 16)) : 0;
    return end && *end == '\n' ? signals : UINT64_MAX;
}

/* The process's own file is empty once the main thread has exited. */
static long open_mappings(void) {
    return OS_SYSCALL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
}

bool procfs_for_each_mapping(bool (*visit)(struct range mapping, const char *access,
                                           void *argument),
                             void *argument) {
    long file = open_mappings();
    if (file < 0)
        return false;
    char line[40];
    size_t column = 0;
    long length = 0;
    bool should_continue = true;
    while (should_continue && (length = OS_SYSCALL(SYS_read, file, buffer, sizeof buffer)) > 0) {
        for (long offset = 0; offset < length && should_continue; offset++) {
            if (buffer[offset] != '\n') {
                line[column] = buffer[offset];
                column += column < sizeof line - 1;
                continue;
            }
            line[column] = '\0';
            column = 0;
            char *end = nullptr;
            struct range mapping = {strtoul(line, &end, 16), 0};
            mapping.high = strtoul(end + 1, &end, 16);
            should_continue = visit(mapping, end + 1, argument);
        }
    }
    OS_SYSCALL(SYS_close, file);
    return length >= 0;
}

/* Until the mapping is found, result->range.low is the address. */
static bool save_if_containing(struct range mapping, const char *access, void *argument) {
    struct procfs_mapping *result = argument;
    if (range_contains(mapping, result->range.low))
        *result = (struct procfs_mapping){mapping, access[1] == 'w'};
    return mapping.high <= result->range.low;
}

/* Reading the list takes time in proportion to its length, and a program with fibers has many. */
struct procfs_mapping procfs_find_mapping(uintptr_t address) {
    long file = open_mappings();
    if (file < 0)
        return (struct procfs_mapping){};
    struct mapping_query query = {.size = sizeof query, .address = address};
    long error = OS_SYSCALL(SYS_ioctl, file, PROCMAP_QUERY_REQUEST, &query);
    OS_SYSCALL(SYS_close, file);
    if (!error)
        return (struct procfs_mapping){{query.low, query.high},
                                       query.access & QUERY_ACCESS_WRITABLE};
    struct procfs_mapping result = {.range.low = address};
    if (error != -ENOENT)
        procfs_for_each_mapping(save_if_containing, &result);
    return result.range.high ? result : (struct procfs_mapping){};
}
