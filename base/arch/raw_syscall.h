/* A system call that touches no thread-local, errno included. */
#pragma once

#include "base/common.h"

/* Returns the result, or minus the error. */
long raw_syscall(long number, const long arguments[6]);
