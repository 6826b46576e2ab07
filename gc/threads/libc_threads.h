/* libc's own list of the threads that it has started. It needs no /proc and no descriptor, and it
 * holds libc's helper threads and those of every dlmopen namespace. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Both libcs use circular doubly linked lists, whose nodes are members of the control blocks. */
struct libc_thread_list {
    size_t node_offset; /* from the control block, which is pthread_self() */
    size_t next_offset; /* from the node */
    size_t id_offset;   /* from the control block; the id there is positive while the thread runs */

    /* From the control block. 0 if a thread leaves the list as it exits, and not when joined. */
    size_t result_offset;
    size_t start_routine_offset; /* from the control block, or 0 if it is not there */

    /* The lists' sentinel nodes, or zeros where the calling thread's own node serves. */
    uintptr_t sentinels[2];
};

/* Written once, by libc_threads_init. */
extern struct libc_thread_list libc_thread_list;

/* Takes the loader's lock. Any number of threads may call it. */
void libc_threads_init(void);
