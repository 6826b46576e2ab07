/* Parking and switching: the one mechanism under everything that waits. See scheduler.c. The caller
 * of each function is inside the runtime. */
#pragma once

#include "runtime/sched/wakeup.h"

/* Call it before the goroutine is visible to a waker. */
static inline struct goroutine *scheduler_prepare_wait(struct machine *machine,
                                                       enum wait_reason reason) {
    struct goroutine *goroutine = machine->current;
    goroutine->reason = reason;
    goroutine->idle_age = 0;
    return goroutine;
}

/* Waits for exactly one wakeup_goroutine, which may have come already. The caller holds no lock,
 * and has not left the runtime since it could first be woken. Returns the machine that it is on
 * now. */
struct machine *scheduler_park(struct machine *machine);

/* A worker's main loop, on its system stack. */
[[noreturn]] void scheduler_run_worker(struct machine *machine);
