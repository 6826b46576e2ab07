/* Changing settings at run time. These functions override the environment. */
#ifndef DUSK_SETTINGS_H
#define DUSK_SETTINGS_H

#include <dusk/internal/api.h>

/* Sets GOGC, GOMEMLIMIT, GOMAXPROCS or any name of DUSK_OPTIONS. `value` has the syntax of the
 * environment variable.
 * Effects: none.
 * Errors: on an invalid name or value it prints a warning, changes nothing and returns false. */
DUSK_API bool dusk_set_option(const char *name, const char *value);

/* Sets GOGC, and returns its previous value. A negative `percent` means `off`, which is returned as
 * -1.
 * Effects: none. */
DUSK_API int dusk_set_gc_percent(int percent);

/* Sets GOMEMLIMIT, and returns its previous value. SIZE_MAX means `off`. Effects: none. */
DUSK_API size_t dusk_set_memory_limit(size_t bytes);

/* Sets GOMAXPROCS, and returns its previous value. A `count` below 1 changes nothing.
 * Effects: none. */
DUSK_API int dusk_set_max_procs(int count);

#endif
