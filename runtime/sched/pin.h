/* Pinning a goroutine while it holds a lock that belongs to its thread, such as a pthread mutex.
 * The interposed lock calls in compat/libc/ use these. */
#pragma once

#include "runtime/sched/machine.h"

/* The calling goroutine's machine, or NULL if the caller is not the code of a goroutine. A signal
 * handler that interrupts the runtime is not: `current` may be visible to other workers. */
static inline struct machine *pin_find_machine(void) {
    struct machine *machine = processors_are_started() ? machine_find_self() : nullptr;
    return machine && machine_is_worker(machine) && machine->current && !machine->locks->held_ranks
               ? machine
               : nullptr;
}

static inline void pin_record_lock(struct machine *machine) {
    machine->current->lock_count++;
    AO_ptr_store(&machine->current->pinned_to, machine);
}

/* The goroutine may be releasing a lock that another acquired. */
static inline void pin_record_unlock(struct machine *machine) {
    struct goroutine *self = machine->current;
    if (!self->lock_count)
        return;
    self->lock_count--;
    if (!goroutine_needs_pin(self))
        AO_ptr_store(&self->pinned_to, nullptr);
}

/* The same two, for any caller. */
static inline void pin_begin(void) {
    struct machine *machine = pin_find_machine();
    if (machine)
        pin_record_lock(machine);
}

static inline void pin_end(void) {
    struct machine *machine = pin_find_machine();
    if (machine)
        pin_record_unlock(machine);
}
