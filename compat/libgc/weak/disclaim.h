/* Disclaim procedures. An unmarked object whose kind has one survives its cycle. The procedure runs
 * once the threads have resumed, since it may need their locks, and before the allocation lock is
 * released. Unless it retains the object, the object loses its kind, and the next cycle frees it.
 */
#pragma once

#include <dusk/trace.h>

/* In the client's end_marking callback: first, and after every other step that marks. */
void disclaim_mark_referents(dusk_tracer *tracer);
void disclaim_find_unmarked(dusk_tracer *tracer);

/* Under the lock, after that pause. */
void disclaim_call_procedures(void);
