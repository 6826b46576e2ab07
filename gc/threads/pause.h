/* The locks around a pause.
 *
 * A pause that reads the modules' globals needs the loader's lock, and must have it before any
 * thread is stopped, since a stopped thread might hold it. That lock also comes before world_lock.
 * So no thread waits for the loader while it holds something that a cycle needs, and a thread that
 * already holds the loader's lock, inside dl_iterate_phdr, can run a whole cycle by itself.
 *
 * libgc's clients take the two in the other order, since world_lock is their allocation lock. So a
 * pause that finds world_lock taken releases the loader's lock while it waits. */
#pragma once

#include "base/common.h"

/* Returns function(argument), which runs under world_lock, and under the loader's lock too if
 * `needs_modules`. While it waits, the thread is in a blocking region at its entry_stack_pointer.
 */
bool pause_with_locks(bool needs_modules, bool (*function)(uintptr_t argument), uintptr_t argument);

/* Yields or sleeps briefly, in such a region. `attempt_count` starts at 0, and this increments it.
 */
void pause_back_off(unsigned *attempt_count);

/* Whether a loop that waits for a pause should end without one: some thread has not stopped for
 * 10 s, and this caller has tried too. */
bool pause_has_timed_out(unsigned attempt_count);
