/* Extracts pauses and heap sizes from a peer's standard error: Go's gctrace, the JVM's safepoint
 * and GC log, and the lines that bench/implementations/libgc.h prints. */
#pragma once

#include <stdio.h>

#include "cli/bench/timeline.h"

/* `timeline` must have been initialised by schedule_record_read. Other lines are forwarded to
 * standard error. */
void peer_log_read(FILE *log, struct timeline *timeline);
