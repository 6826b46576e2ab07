/* Output files. Each write reopens the file and replaces it atomically, so a reader never sees a
 * partial file, and a daemon may close every descriptor. Each function returns 0 or the negated
 * error number. */
#pragma once

#include <limits.h>

#include "base/common.h"

[[nodiscard]] long output_write(long descriptor, const void *bytes, size_t size);

/* Sets path to pattern with %p replaced by the process ID, and passes the open file to write. */
constexpr size_t OUTPUT_PATH_SIZE = PATH_MAX + 16;
[[nodiscard]] long output_replace(const char *pattern, char path[OUTPUT_PATH_SIZE],
                                  long (*write)(long descriptor, void *argument), void *argument);
