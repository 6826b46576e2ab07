/* The output file of trace=FILE. See trace_file.c. */
#pragma once

#include "base/common.h"

/* The maximum size of one trace_file_append. */
constexpr int TRACE_RECORD_MAX = 768;

/* Appends whole packets of at least 8 bytes, atomically. Returns false if they are dropped. It
 * waits for no thread, preserves errno and is async-signal-safe. */
bool trace_file_append(const char *path, const uint8_t *packets, size_t size);

/* Discards the parent's state in the child of a fork. */
void trace_file_reset(void);
