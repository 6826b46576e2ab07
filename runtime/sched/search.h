/* How a worker, on its system stack, finds the next goroutine to run. */
#pragma once

#include "runtime/sched/machine.h"

/* Sleeps if there is none. The worker has a processor when this returns. */
struct goroutine *search_goroutine(struct machine *machine);

/* Fires every processor's due timers, and polls the descriptors. It needs no processor. */
void search_poll_events(struct machine *machine);
