/* Listing goroutines. It reads only descriptors that are never unmapped, and takes no lock. */
#include <stdio.h>

#include "runtime/sched/machine.h"

const char *const wait_reason_names[WAIT_REASON_COUNT] = {
    [WAIT_SEND] = "waiting to send",
    [WAIT_RECEIVE] = "waiting to receive",
    [WAIT_NULL_CHANNEL] = "waiting on a NULL channel",
    [WAIT_SELECT] = "waiting in select",
    [WAIT_SLEEP] = "sleeping",
    [WAIT_MUTEX] = "waiting for a mutex",
    [WAIT_READ_LOCK] = "waiting for a read lock",
    [WAIT_WRITE_LOCK] = "waiting for a write lock",
    [WAIT_WAITGROUP] = "waiting for a waitgroup",
    [WAIT_COND] = "waiting on a cond",
    [WAIT_DESCRIPTOR] = "waiting for a descriptor",
    [WAIT_BLOCKING] = "in a blocking call",
};

static void describe_goroutine(struct goroutine *goroutine, void *descriptor) {
    enum goroutine_status status = goroutine->status;
    const char *state = wait_reason_names[goroutine->reason];
    const char *origin = AO_ptr_load(&goroutine->origin);
    if (!goroutine_is_live(goroutine) || !origin)
        return;
    if (status == GOROUTINE_NEW)
        state = "not started";
    else if (!state)
        state = goroutine->stack_pointer ? "ready" : "running";
    dprintf(*(int *)descriptor, "goroutine %lu [%s%s]: %s\n", goroutine->id, state,
            AO_ptr_load(&goroutine->pinned_to) ? ", pinned" : "", origin);
}

void dusk_dump_goroutines(int descriptor) {
    FOR_EACH_MACHINE(machine) {
        const char *state = wait_reason_names[machine->thread_goroutine.reason];
        if (machine->kind == MACHINE_EXTERNAL && state)
            dprintf(descriptor, "thread %d [%s]%s\n", machine->id, state,
                    machine->id == getpid() ? ": main" : "");
    }
    goroutine_for_each(describe_goroutine, &descriptor);
}
