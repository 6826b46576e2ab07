/* The calls and variables for libgc's settings. As in libgc, the environment overrides what the
 * client set before the library started, and a later call overrides both. */
#pragma once

#include "compat/libgc/abi.h"

void settings_read_environment(void);

/* The heap's size as the client sees it: at least the initial size that it has requested. */
size_t settings_get_heap_bytes(void);

/* Calls the client's warning function. */
void settings_warn(const char *format, uintptr_t argument);

/* Applies a value that the client has assigned to GC_free_space_divisor. */
void settings_poll_variables(void);

/* Starts the marker threads. As in libgc, there are none until the client has threads itself. */
void settings_start_markers(void);

/* The count of GC_disable, which clients may also change directly. */
DUSK_API int GC_dont_gc;
