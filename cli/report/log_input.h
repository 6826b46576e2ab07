/* Builds recordings from the gctrace lines in a program's output. */
#pragma once

#include "cli/report/source.h"

/* Sets source->error if there is no gctrace line. */
void log_input_read(struct source *source);
