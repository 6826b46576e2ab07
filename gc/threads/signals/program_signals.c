#include "gc/threads/signals/program_signals.h"

#include "base/interpose.h"
#include "base/sanitizers.h"
#include "base/signal_deferral.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/nested_stacks.h"
#include "gc/threads/signals/interrupted_stack.h"
#include "gc/threads/signals/signal_numbers.h"
#include "gc/threads/signals/syscall_restart.h"

/* musl and older glibc lack the name. */
static constexpr unsigned AUTODISARM_FLAG = 1U << 31;

static constexpr size_t STOP_HANDLER_STACK_BYTES = 768;

DECLARE_ORIGINAL(sigaction, nullptr);

static signal_handler *handlers[NSIG]; /* atomic */

/* dusk's handler of STOP_SIGNAL, or null until it is installed, and the action that the program
 * sees in its place. As with libc's own, concurrent changes of one signal's action are unordered.
 */
static signal_handler *stop_handler;
static struct sigaction program_stop_action;

/* The same two for SIGSEGV, once the scheduler has started. The hook is set last. */
static fault_hook *scheduler_fault_hook;
static struct sigaction program_fault_action;

static bool is_function(const void *handler) {
    return handler != (void *)SIG_DFL && handler != (void *)SIG_IGN && handler != (void *)SIG_ERR &&
           handler != (void *)SIG_HOLD;
}

void program_signals_note_stack(const void *context) {
    struct thread *self = thread_self;
    if (!self)
        return;
    if (!context) {
        self->signal_stack = stack_query_signal_stack();
        return;
    }
    const stack_t *stack = &((const ucontext_t *)context)->uc_stack;
    self->signal_stack =
        (struct range){(uintptr_t)stack->ss_sp, (uintptr_t)stack->ss_sp + stack->ss_size};
    /* The kernel reports no such stack to a handler that interrupts this one. */
    if ((unsigned)stack->ss_flags & AUTODISARM_FLAG)
        nested_stacks_add(self, self->signal_stack);
}

struct delivery {
    signal_handler *handler;
    int signal;
    siginfo_t *information;
    void *context;
};

/* It passes all three arguments, whichever kind of handler it calls. */
static void call_handler(void *argument) {
    const struct delivery *delivery = argument;
    delivery->handler(delivery->signal, delivery->information, delivery->context);
}

/* A goroutine's stack is dusk's, and may be too small for a handler that was written for a
 * thread's. The scheduler's threads have a signal stack to use instead. Valgrind loses track of a
 * stack that it did not see the thread switch to. */
static bool should_switch_stacks(const struct thread *self) {
    return self && self->signal_stack.high && !sanitizer_has_valgrind() &&
           range_contains(self->goroutine_stack, (uintptr_t)__builtin_frame_address(0));
}

/* A stop signal's frame would go on the signal stack too. Where it cannot fit, the handler runs
 * with both stop signals masked, and a pause meanwhile is abandoned. Returning restores the mask.
 */
static void protect_small_signal_stack(const struct thread *self, const void *context) {
    uintptr_t position = (uintptr_t)__builtin_frame_address(0);
    if (!self || !range_contains(self->signal_stack, position) ||
        range_contains(self->signal_stack, context_get_stack_pointer(context)))
        return;
    size_t frame_bytes = self->signal_stack.high - position;
    if (position - self->signal_stack.low < frame_bytes + STOP_HANDLER_STACK_BYTES)
        os_mask_signals(SIG_BLOCK, OS_SIGNAL_BIT(STOP_SIGNAL) | OS_SIGNAL_BIT(FALLBACK_SIGNAL));
}

static void relay_signal(int signal, siginfo_t *information, void *context) {
    if (signal_defer_if_locked(signal, information))
        return;
    struct delivery delivery = {AO_ptr_load_acquire(&handlers[signal]), signal, information,
                                context};
    struct suspended_region region = blocking_region_suspend();
    program_signals_note_stack(EVERY_HANDLER_GETS_CONTEXT ? context : nullptr);
    if (EVERY_HANDLER_GETS_CONTEXT)
        protect_small_signal_stack(thread_self, context);
    syscall_restart_forbid(context);
    /* sigsuspend and its relatives may have masked it. Returning restores the mask. */
    if (region.was_blocked && sanitizer_has_tsan())
        os_mask_signals(SIG_UNBLOCK, OS_SIGNAL_BIT(STOP_SIGNAL));
    if (should_switch_stacks(thread_self))
        context_call_on_stack(&delivery, call_handler, thread_self->signal_stack.high);
    else
        call_handler(&delivery);
    blocking_region_resume(region);
}

/* Returns what to give the kernel in place of the program's handler. */
static void *install_relay(int signal, void *handler) {
    if (!is_function(handler) || handler == (void *)relay_signal)
        return handler;
    AO_ptr_store_release(&handlers[signal], (signal_handler *)handler);
    return (void *)relay_signal;
}

/* SA_ONSTACK is the program's choice: a signal stack may be small, or shared between threads, and
 * a Go runtime in the process needs the flag on every handler. */
static void install_stop_handler(signal_handler *handler) {
    bool is_handled = is_function((void *)program_stop_action.sa_sigaction);
    /* Pauses then use FALLBACK_SIGNAL, so SA_RESTART is the program's choice too. */
    int restart_flag = is_handled && !sanitizer_has_tsan()
                           ? program_stop_action.sa_flags & SA_RESTART
                           : SA_RESTART;
    struct sigaction action = {
        .sa_sigaction = handler,
        .sa_flags = SA_SIGINFO | restart_flag | (program_stop_action.sa_flags & SA_ONSTACK),
    };
    /* Nothing may run on a stopped thread: not even cancellation, which sigfillset leaves out. A
     * stack overflow in the handler must still be reported. */
    *(uint64_t *)&action.sa_mask = ~(LIBC_RENDEZVOUS_SIGNALS | OS_SIGNAL_BIT(SIGSEGV));
    if (ORIGINAL(sigaction)(STOP_SIGNAL, &action, nullptr) != 0)
        fatal("the collector cannot install its handler for signal %d: %s", STOP_SIGNAL,
              libc_describe_error(errno));
    stop_signal_follow_program(is_handled);
}

void program_signals_take_stop_signal(signal_handler *handler) {
    ORIGINAL(sigaction)(STOP_SIGNAL, nullptr, &program_stop_action);
    program_stop_action.sa_sigaction =
        install_relay(STOP_SIGNAL, (void *)program_stop_action.sa_sigaction);
    AO_ptr_store_release(&stop_handler, handler);
    install_stop_handler(handler);
}

bool program_signals_deliver_stop_signal(siginfo_t *information, void *context) {
    struct sigaction action = program_stop_action;
    if (!is_function((void *)action.sa_sigaction))
        return false;
    if (action.sa_flags & SA_RESETHAND && thread_is_in_owner_process())
        program_stop_action.sa_handler = SIG_DFL;
    uint64_t mask = *(const uint64_t *)&((ucontext_t *)context)->uc_sigmask;
    mask |= *(const uint64_t *)&action.sa_mask & ~LIBC_RESERVED_SIGNALS;
    if (!(action.sa_flags & SA_NODEFER))
        mask |= OS_SIGNAL_BIT(STOP_SIGNAL);
    os_mask_signals(SIG_SETMASK, sanitizer_has_tsan() ? mask & PROGRAM_SIGNALS : mask);
    relay_signal(STOP_SIGNAL, information, context);
    return true;
}

/* The kernel ignores a fault's SIG_IGN. A fault recurs as the handler returns. */
static void handle_fault(int signal, siginfo_t *information, void *context) {
    scheduler_fault_hook(information, context);
    struct sigaction action = program_fault_action;
    bool is_sent = information->si_code <= 0;
    if (is_function((void *)action.sa_sigaction)) {
        if (action.sa_flags & SA_RESETHAND && thread_is_in_owner_process())
            program_fault_action.sa_handler = SIG_DFL;
        bool is_on_goroutine = thread_self && range_contains(thread_self->goroutine_stack,
                                                             context_get_stack_pointer(context));
        if (action.sa_flags & SA_ONSTACK || is_on_goroutine || sanitizer_has_valgrind())
            relay_signal(signal, information, context);
        else
            interrupted_stack_call(relay_signal, signal, information, context);
    } else if (action.sa_handler == SIG_DFL || !is_sent) {
        ORIGINAL(sigaction)(signal, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
        if (is_sent || information->si_code == SI_KERNEL)
            os_signal_thread(os_get_thread_id(), signal);
    }
}

/* An overflowed stack has no room for the frame, so this action alone needs SA_ONSTACK. */
static void install_fault_handler(void) {
    struct sigaction action = {
        .sa_sigaction = handle_fault,
        .sa_mask = program_fault_action.sa_mask,
        .sa_flags =
            SA_SIGINFO | SA_ONSTACK | (program_fault_action.sa_flags & (SA_NODEFER | SA_RESTART)),
    };
    if (ORIGINAL(sigaction)(SIGSEGV, &action, nullptr) != 0)
        fatal("the scheduler cannot install its handler for SIGSEGV: %s",
              libc_describe_error(errno));
}

void program_signals_set_fault_hook(fault_hook *hook) {
    ORIGINAL(sigaction)(SIGSEGV, nullptr, &program_fault_action);
    program_fault_action.sa_sigaction =
        install_relay(SIGSEGV, (void *)program_fault_action.sa_sigaction);
    AO_ptr_store_release(&scheduler_fault_hook, hook);
    install_fault_handler();
}

static bool is_valid_signal(int signal) {
    return signal > 0 && signal < NSIG;
}

/* A child of vfork shares this file's variables but has its own actions, so its calls go straight
 * to libc. */
static bool is_taken_by_dusk(int signal) {
    bool is_taken = signal == SIGSEGV ? AO_ptr_load_acquire(&scheduler_fault_hook) != nullptr
                                      : AO_ptr_load_acquire(&stop_handler) && signal == STOP_SIGNAL;
    return is_taken && thread_is_in_owner_process();
}

int program_signals_set_action(int signal, const struct sigaction *action,
                               struct sigaction *previous) {
    if (!is_valid_signal(signal))
        return ORIGINAL(sigaction)(signal, action, previous);
    signal_handler *previous_handler = AO_ptr_load(&handlers[signal]);
    struct sigaction relayed;
    if (action && thread_is_in_owner_process()) {
        relayed = *action;
        relayed.sa_sigaction = install_relay(signal, (void *)action->sa_sigaction);
        if (sanitizer_has_tsan())
            sigdelset(&relayed.sa_mask, STOP_SIGNAL);
        action = &relayed;
    }
    if (is_taken_by_dusk(signal)) {
        struct sigaction *program_action =
            signal == SIGSEGV ? &program_fault_action : &program_stop_action;
        if (previous)
            *previous = *program_action;
        if (action) {
            *program_action = *action;
            if (signal == SIGSEGV)
                install_fault_handler();
            else
                install_stop_handler(stop_handler);
        }
    } else if (ORIGINAL(sigaction)(signal, action, previous) != 0) {
        return -1;
    }
    if (previous && stop_handler && previous->sa_sigaction == stop_handler)
        *previous = program_stop_action;
    if (previous && previous->sa_sigaction == handle_fault)
        *previous = program_fault_action;
    if (previous && previous->sa_sigaction == relay_signal)
        previous->sa_sigaction = previous_handler;
    return 0;
}

sighandler_t program_signals_set_handler(sighandler_t (*original)(int, sighandler_t), int signal,
                                         sighandler_t handler, int stop_flags) {
    if (!is_valid_signal(signal) || handler == SIG_ERR)
        return original(signal, handler);
    struct sigaction previous;
    if (is_taken_by_dusk(signal)) {
        program_signals_set_action(
            signal, &(struct sigaction){.sa_handler = handler, .sa_flags = stop_flags}, &previous);
        return previous.sa_handler;
    }
    if (program_signals_set_action(signal, nullptr, &previous) != 0)
        return SIG_ERR;
    if (thread_is_in_owner_process())
        handler = install_relay(signal, (void *)handler);
    return original(signal, handler) == SIG_ERR ? SIG_ERR : previous.sa_handler;
}
