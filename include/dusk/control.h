/* Controlling the collector. */
#ifndef DUSK_CONTROL_H
#define DUSK_CONTROL_H

#include <dusk/internal/api.h>

/* No cycle starts, and dusk_collect does nothing, until each call, from any thread, has been
 * matched by one to dusk_enable_collection.
 * Effects: blocks until a cycle in progress ends. */
DUSK_API void dusk_disable_collection(void);

/* Effects: none. Errors: aborts if collection is not disabled. */
DUSK_API void dusk_enable_collection(void);

/* Disables collection until the end of the enclosing block, unless longjmp leaves it.
 * Effects: as for dusk_disable_collection. */
#define DUSK_WITHOUT_COLLECTION DUSK_WITHOUT_COLLECTION_

/* Accounts for memory that collected objects own and their finalizers free. Adding counts as
 * allocation. What remains after a cycle counts as live for the heap goal, and all of it counts
 * against GOMEMLIMIT.
 * Effects: may collect. */
DUSK_API void dusk_add_external(size_t size);

/* Effects: none. Errors: aborts if `size` exceeds the external memory that remains. */
DUSK_API void dusk_remove_external(size_t size);

enum dusk_cycle_event {
    DUSK_CYCLE_BEGAN, /* its first pause is over */
    DUSK_CYCLE_ENDED, /* its last pause is over, and the statistics include it */
};

/* The hook runs on the thread that performed the pause, often one of dusk's, with the world running
 * and no lock held. It may read the statistics, change settings and use locks and channels, but
 * must not allocate collected memory, collect or hold any other collected pointer. Calls for
 * different events may overlap, and `cycle` counts from 1. NULL removes the hook.
 * Effects: none. */
DUSK_API void dusk_set_cycle_hook(void (*hook)(enum dusk_cycle_event event, uint64_t cycle));

#include <dusk/internal/control.h>

#endif
