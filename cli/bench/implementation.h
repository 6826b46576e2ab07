/* Resolves a catalog implementation to files on this machine, and verifies that it provides
 * malloc. */
#pragma once

#include <limits.h>

#include "cli/bench/request.h"

struct resolved_implementation {
    const struct implementation *implementation;
    char program[PATH_MAX];
    char preload[PATH_MAX]; /* LD_PRELOAD=..., or empty */
    char go[PATH_MAX];      /* the go command that built `program`, or empty */
    char version[256];
    char error[PATH_MAX];
};

enum resolve_status { RESOLVE_READY, RESOLVE_MISSING, RESOLVE_BROKEN };

/* For any status but RESOLVE_READY, resolved->error holds the cause. */
[[nodiscard]] enum resolve_status
implementation_resolve(struct resolved_implementation *resolved,
                       const struct implementation *implementation, const struct request *request);

/* Queries a resolved peer and sets resolved->version. Returns false if it reports no version. */
bool implementation_query_version(struct resolved_implementation *resolved);
