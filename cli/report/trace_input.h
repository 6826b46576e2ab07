/* Builds recordings from the collector events in a trace. */
#pragma once

#include "cli/report/source.h"

/* source->text must hold exactly the first TRACE_HEADER_SIZE bytes. */
void trace_input_read(struct source *source);
