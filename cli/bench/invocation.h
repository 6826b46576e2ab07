/* The command line, environment and files of one run. */
#pragma once

#include "cli/bench/configuration.h"
#include "cli/bench/implementation.h"
#include "cli/bench/process.h"

struct invocation {
    const struct configuration *configuration;
    const struct implementation *implementation;
    struct command command;
    FILE *record;   /* the schedule record, or nullptr */
    FILE *trace;    /* dusk's trace, or nullptr */
    char **strings; /* owned strings that `command` references */
    size_t string_count;
};

/* Returns the program to execute, which may be stored in `path`. */
const char *invocation_get_program(char path[PATH_MAX], const struct workload *workload,
                                   const struct resolved_implementation *resolved);

struct invocation invocation_create(const struct configuration *configuration,
                                    const struct resolved_implementation *resolved);
void invocation_free(struct invocation *invocation);
