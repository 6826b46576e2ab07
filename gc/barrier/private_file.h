/* A file that write tracking keeps open. Opening it for each use would briefly take the lowest free
 * descriptor, on a background thread, from a program that counts on getting it.
 *
 * The program may close the descriptor and reuse its number, so each use checks the file's
 * identity.
 */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Zero-initialized while closed. Its user provides the synchronization. */
struct private_file {
    int descriptor;
    pid_t owner_pid; /* in a child process the inherited descriptor would act on the parent */
    dev_t device;
    ino_t inode;
};

/* Takes ownership of opened_descriptor, and moves it to a high number. Returns false if that fails,
 * or if opened_descriptor is a negated error number. */
[[nodiscard]] bool private_file_adopt(struct private_file *file, long opened_descriptor);

/* Whether the descriptor still refers to the file, and this process opened it. */
bool private_file_is_open(const struct private_file *file);

/* Does not close a descriptor that the program has reused. */
void private_file_close(struct private_file *file);
