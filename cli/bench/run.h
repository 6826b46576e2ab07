/* One run of a workload on an implementation. */
#pragma once

#include "cli/bench/invocation.h"
#include "cli/formats/curve.h"

constexpr unsigned CHECKSUM_SIZE = 32;

struct run {
    struct process_result result;
    char checksum[CHECKSUM_SIZE];
    struct sample sample;
    struct curve curves[CURVE_COUNT]; /* the caller frees them */
};

/* On failure, run->result.failure holds the cause. */
[[nodiscard]] bool run_execute(const struct configuration *configuration,
                               const struct resolved_implementation *resolved, struct run *run);
