/* The parameters of one row: a workload's defaults, overridden by the command line. */
#pragma once

#include "cli/bench/request.h"

struct configuration {
    const struct suite *suite;
    const struct workload *workload;
    const char *gogc; /* "" without --gogc */
    double scale;
    unsigned threads;
    unsigned live_mib;
    unsigned cores; /* 0 for all */
    unsigned timeout_seconds;

    /* Only for a scheduled suite. */
    unsigned rate;
    unsigned parked;
    double duration_seconds;
};

struct configuration configuration_create(const struct request *request, const struct suite *suite,
                                          const struct workload *workload, const char *gogc);

/* Returns whether `implementation` has a port of the workload and supports the GOGC value. */
bool configuration_supports(const struct configuration *configuration,
                            const struct implementation *implementation);

/* Describes the parameters that must be equal for two results to be comparable. The caller frees
 * the string. */
char *configuration_describe(const struct configuration *configuration);

/* Returns GOMEMLIMIT in bytes, or NAN if the workload sets none. */
double configuration_get_memory_limit(const struct configuration *configuration);

static inline const char *configuration_get_entry(const struct configuration *configuration) {
    return configuration->workload->entry ?: configuration->workload->name;
}
