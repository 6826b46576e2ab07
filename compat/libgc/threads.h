/* Threads and their stacks. dusk discovers every thread by itself, so registering one only changes
 * the results of later calls. */
#pragma once

#include <dusk/trace.h>

/* Registers the thread that starts the library. */
void threads_register_first(void);

/* In a pause: calls the client's stack pointer corrector, and reports what its results add. */
void threads_report_corrected_stacks(dusk_tracer *tracer);
