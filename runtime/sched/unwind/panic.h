/* DUSK_DEFER for dusk's own code, which is compiled without exception tables. See panic.c. */
#pragma once

/* Calls function(argument), and then cleanup(cleanup_argument), also if a panic, a C++ exception or
 * a thread's cancellation leaves the function. */
void panic_call_with_cleanup(void (*function)(void *), void *argument, void (*cleanup)(void *),
                             void *cleanup_argument);
