/* What /proc says about this process. Nothing here allocates, locks or changes errno, so a pause
 * can call it. Each call fails where /proc is not mounted, and all but the first need a descriptor.
 */
#pragma once

#include <sys/types.h>

#include "base/range.h"

/* 0 on failure. */
size_t procfs_count_threads(void);

struct procfs_thread {
    char state;            /* as in proc(5): 'R' is running or runnable, and 'Z' is a zombie */
    bool is_exiting;       /* will not return to user mode */
    bool is_kernel_worker; /* never runs in user mode: io_uring's, vhost's or KVM's */
    bool is_emulated;      /* the kernel runs an emulator, whose own thread this may be */
};

[[nodiscard]] bool procfs_read_thread(pid_t id, struct procfs_thread *thread);

/* The `state` of that, or 0 on failure. */
char procfs_get_thread_state(pid_t id);

/* The caller of the rest holds world_lock, which guards their buffer. */

/* Returns false on failure. */
bool procfs_for_each_thread(void (*visit)(pid_t id));

/* The signals that are pending for that thread alone, as OS_SIGNAL_BIT gives them. All on failure.
 */
uint64_t procfs_get_pending_signals(pid_t id);

/* Visits mappings until `visit` returns false. `access` starts like "rw-p". Returns false on
 * failure. */
bool procfs_for_each_mapping(bool (*visit)(struct range mapping, const char *access,
                                           void *argument),
                             void *argument);

struct procfs_mapping {
    struct range range; /* empty if there is no mapping, or on failure */
    bool is_writable;
};

struct procfs_mapping procfs_find_mapping(uintptr_t address);
