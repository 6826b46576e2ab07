/* Roots that the client adds, and those that it pushes in each pause. */
#pragma once

#include <dusk/trace.h>

#include "base/range.h"

/* Receives what the client pushes or marks. It is NULL except in a mark procedure, and in
 * GC_push_other_roots during a pause that has stopped every thread. */
extern THREAD_LOCAL dusk_tracer *roots_current_tracer;

/* These run in a pause. */
void roots_filter_globals(const char *module_path, struct range globals,
                          void (*visit)(struct range));
void roots_call_pusher(dusk_tracer *tracer);
void roots_report_added(dusk_tracer *tracer);
