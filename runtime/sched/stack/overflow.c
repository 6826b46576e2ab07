#include "runtime/sched/stack/overflow.h"

#include "gc/threads/signals/program_signals.h"
#include "runtime/sched/machine.h"

/* SI_KERNEL reports, without an address, that the frame of another signal did not fit. */
static bool is_overflow(const struct stack *stack, const siginfo_t *information,
                        const void *context) {
    if (information->si_code != SI_KERNEL)
        return information->si_code > 0 &&
               stack_guard_contains(stack, (uintptr_t)information->si_addr);
    return range_contains(
        (struct range){stack->range.low - stack->guard_bytes, stack_get_limit(stack)},
        context_get_stack_pointer(context));
}

static void abort_if_overflow(const siginfo_t *information, const void *context) {
    const struct machine *machine = machine_find_self();
    const struct goroutine *goroutine = machine ? machine->current : nullptr;
    if (goroutine && goroutine->status == GOROUTINE_STARTED &&
        is_overflow(goroutine->stack, information, context))
        fatal("goroutine %lu (%s) has overflowed its stack of %zu KiB; raise stack_size in "
              "DUSK_OPTIONS, or in the options of dusk_go_with",
              goroutine->id, goroutine->origin, ((size_t)1 << goroutine->stack_order) / KIB);
}

void overflow_install_handler(void) {
    program_signals_set_fault_hook(abort_if_overflow);
}
