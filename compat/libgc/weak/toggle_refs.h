/* Toggle references: before each pause, a callback of the client's makes each one strong or weak.
 */
#pragma once

#include <dusk/trace.h>

/* The caller of these holds the lock. */
void toggle_refs_update(void);
void toggle_refs_report_roots(dusk_tracer *tracer);
void toggle_refs_remove_unmarked(void);
