/* The root provider for goroutines. See scan.c. */
#pragma once

#include "runtime/sched/goroutine.h"

/* Does not start the collector. */
void scan_register_provider(void);

/* Changes in each pause that reads the roots. It is even, and never 0. It is constant for a thread
 * inside the runtime. */
extern unsigned scan_epoch;

/* Its private stack, or its argument, has nothing to copy until the roots are next read. */
static inline void scan_record_running(struct goroutine *goroutine) {
    AO_int_store(&goroutine->scanned_epoch, scan_epoch);
    if (AO_int_load(&goroutine->slab->last_run_epoch) != scan_epoch)
        AO_int_store(&goroutine->slab->last_run_epoch, scan_epoch);
}

void scan_private_slow(struct goroutine *goroutine);

/* For a goroutine with a private stack, inside the runtime. */
static inline void scan_before_running(struct goroutine *goroutine) {
    if (UNLIKELY(AO_int_load_acquire(&goroutine->scanned_epoch) != scan_epoch))
        scan_private_slow(goroutine);
}
