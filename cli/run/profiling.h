/* The options of `dusk run` that map to library settings in DUSK_OPTIONS. */
#pragma once

#include <argp.h>

/* An argp child parser. It takes no input. */
extern const struct argp profiling_parser;

bool profiling_checks_leaks(void);

/* Creates or truncates the output files, and appends the settings to DUSK_OPTIONS. Exits with an
 * error on failure. */
void profiling_apply(void);
