#pragma once

#include "cli/bench/request.h"
#include "cli/formats/result_file.h"

/* Runs the selected workloads of `suite`, prints its table, and appends the successful rows to
 * `results`. Returns false if a run failed, checksums differed, or an implementation was broken
 * or was named and is missing. */
[[nodiscard]] bool measure_suite(const struct request *request, const struct suite *suite,
                                 struct result_file *results);
