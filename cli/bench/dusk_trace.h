/* Extracts pauses, assists, sweeping and heap sizes from a dusk trace. */
#pragma once

#include "cli/bench/timeline.h"
#include "cli/formats/trace_reader.h"

/* `timeline` must have been initialised by schedule_record_read. */
[[nodiscard]] bool dusk_trace_read(FILE *trace, struct timeline *timeline,
                                   char error[TRACE_ERROR_SIZE]);
