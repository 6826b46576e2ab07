/* Starting goroutines from inside the runtime. */
#pragma once

#include "runtime/sched/machine.h"

void spawn_from_runtime(struct machine *machine, const char *origin, void (*function)(void *),
                        void *argument);
