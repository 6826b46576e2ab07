/* The calls that act on the calling goroutine, or return its properties. */
#include <dusk/panic.h>
#include <sched.h>

#include "base/libc.h"
#include "gc/threads/stack_bounds.h"
#include "runtime/sched/local.h"
#include "runtime/sched/scheduler.h"

void dusk_yield(void) {
    struct machine *machine = machine_find_self();
    if (UNLIKELY(!machine || !machine_is_worker(machine))) {
        sched_yield();
        return;
    }
    struct processor *processor = machine_get_processor(machine = machine_enter(machine));
    struct goroutine *self = scheduler_prepare_wait(machine, WAIT_NONE);
    if (LIKELY(processor)) {
        /* Queued before this goroutine, which could otherwise be the only one in the ring. */
        if (!global_queue_is_empty())
            run_queue_take_global(&processor->queue, 1, 1);
        run_queue_push(&processor->queue, self);
    } else {
        wakeup_enqueue_global(self);
    }
    machine_leave(scheduler_park(machine));
}

void dusk_pin(void) {
    struct machine *machine = machine_get_self();
    machine->current->pin_count++;
    AO_ptr_store(&machine->current->pinned_to, machine);
}

void dusk_unpin(void) {
    struct goroutine *self = machine_get_self()->current;
    if (!self->pin_count)
        dusk_panic("dusk_unpin: the goroutine is not pinned by dusk_pin");
    if (!--self->pin_count && !self->lock_count)
        AO_ptr_store(&self->pinned_to, nullptr);
}

static struct machine *enter_if_scheduled(void) {
    struct machine *machine = machine_find_self();
    return machine && machine_is_worker(machine) ? machine_enter(machine) : nullptr;
}

void dusk_blocking_begin(void) {
    struct machine *machine = enter_if_scheduled();
    if (!machine)
        return;
    machine->current->reason = WAIT_BLOCKING;
    idle_hand_off(machine);
    machine_leave(machine);
}

void dusk_blocking_end(void) {
    struct machine *machine = enter_if_scheduled();
    if (!machine)
        return;
    struct goroutine *self = scheduler_prepare_wait(machine, WAIT_NONE);
    if (!machine_get_processor(machine) && !idle_try_acquire(machine)) {
        wakeup_enqueue_global(self);
        machine = scheduler_park(machine);
    }
    machine_leave(machine);
}

void *dusk_local_get(const dusk_local *local) {
    return locals_get(machine_get_self()->current, local);
}

void dusk_local_set(const dusk_local *local, void *value) {
    locals_set(machine_get_self()->current, local, value);
}

uint64_t dusk_goroutine_id(void) {
    const struct machine *machine = machine_find_self();
    return machine ? machine->current->id : 0;
}

size_t dusk_stack_left(void) {
    const struct machine *machine = machine_get_self();
    uintptr_t frame_address = (uintptr_t)__builtin_frame_address(0);
    if (machine_is_worker(machine))
        return saturating_sub(frame_address, stack_get_limit(machine->current->stack));
    static THREAD_LOCAL struct range thread_stack;
    if (!thread_stack.high && stack_query_libc(&thread_stack) && machine->thread->is_main)
        thread_stack.low = libc_get_main_stack_limit(thread_stack.low);
    return range_contains(thread_stack, frame_address) ? frame_address - thread_stack.low : 0;
}
