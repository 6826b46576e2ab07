/* The embedding API. Errors are panics, whose value is the line number, or 0. */
#pragma once

#include "read.h"

/* Defines everything except `go`, channels and select. Call it once, before the others. */
void scheme_start(void);

/* Defines those. A goroutine that raises an error calls `report`, and exits. */
void scheme_start_goroutines(void (*report)(int line, const char *message));

/* Reads one form and runs it. Returns UNSET at the end of the file. */
value scheme_run_next(struct reader *reader);

void scheme_run_all(struct reader *reader);
