/* One iteration of a worker's loop.
 *
 * Workers use only the cores that the program leaves idle. Without an idle core, the kernel would
 * put two mutators on one core, and each would stall for milliseconds at a time. Assists cost the
 * same in total, and come in short slices. So a worker sleeps while active mutators occupy every
 * core. Otherwise it yields after every slice, when it holds no work that others could wait for.
 *
 * `epoch` is workers_get_wakeup_epoch at the start of the iteration. Either function may run the
 * cycle hook, and returns at once if that has ended the thread's role. */
#pragma once

#include "base/common.h"

/* Marks, sweeps, prefaults or scavenges. Returns false if none of these is due. */
bool worker_do_cycle_work(unsigned epoch);

/* Serves the timers for card marking and the idle cycle, and sleeps until one is due. */
void worker_do_idle_work(unsigned epoch);

void worker_loop_reset_after_fork(void);
