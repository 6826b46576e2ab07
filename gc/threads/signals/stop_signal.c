#include "gc/threads/signals/stop_signal.h"

#include <dusk/mutator.h>
#include <sys/syscall.h>

#include "base/sanitizers.h"
#include "gc/threads/signals/signal_numbers.h"

/* The kernel's struct sigaction. libc's sigaction refuses FALLBACK_SIGNAL. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Written when the handlers are installed or the program changes its action. */
static struct kernel_action fallback_action;
static volatile bool can_send_tag;

static signal_handler *libc_handler; /* atomic */
static AO_t is_handled_by_program, has_sent_untagged;
static char signal_tag;

static struct kernel_action exchange_action(int signal, const struct kernel_action *action) {
    struct kernel_action previous = {};
    OS_SYSCALL(SYS_rt_sigaction, signal, action, &previous, sizeof previous.mask);
    return previous;
}

static bool save_libc_handler(struct kernel_action action) {
    bool is_libcs = action.handler != fallback_action.handler;
    if (is_libcs)
        AO_ptr_store_release(&libc_handler, action.handler);
    return is_libcs;
}

/* libc_handler is saved before the exchange, since libc's signal may arrive right after it. */
void stop_signal_restore_fallback(void) {
    if (save_libc_handler(exchange_action(FALLBACK_SIGNAL, nullptr)))
        save_libc_handler(exchange_action(FALLBACK_SIGNAL, &fallback_action));
}

/* execve keeps pending signals and resets their handlers, so one of dusk's could kill the new
 * program. But it discards those that have the code SI_TIMER. */
static long send_tagged(pid_t id, int signal) {
    siginfo_t information = {.si_signo = signal, .si_code = SI_TIMER};
    information.si_ptr = &signal_tag;
    return OS_SYSCALL(SYS_rt_tgsigqueueinfo, getpid(), id, signal, &information);
}

bool stop_signal_is_tagged(const siginfo_t *information) {
    return information->si_code == SI_TIMER && information->si_ptr == &signal_tag;
}

bool stop_signal_may_be_untagged(const siginfo_t *information) {
    return information->si_code == SI_TKILL && AO_load(&has_sent_untagged);
}

static bool send_stop_signal(pid_t id) {
    if ((can_send_tag || STOP_SIGNAL <= SIGSYS) && send_tagged(id, STOP_SIGNAL) == 0)
        return true;
    if (!os_signal_thread(id, 0))
        return false;
    AO_store_full(&has_sent_untagged, true);
    return os_signal_thread(id, STOP_SIGNAL);
}

static long send_untagged_fallback(struct thread *thread) {
    AO_int_fetch_and_add1_full(&thread->untagged_signal_count);
    long result = OS_SYSCALL(SYS_tgkill, getpid(), thread->id, FALLBACK_SIGNAL);
    if (result)
        AO_int_fetch_and_sub1_full(&thread->untagged_signal_count);
    return result;
}

/* The test signal arrives before its system call returns, and sets can_send_tag. A seccomp policy
 * may refuse that call, and qemu 7.2 delivers the signal under another number. */
void stop_signal_install_fallback(signal_handler *handler) {
    fallback_action = exchange_action(STOP_SIGNAL, nullptr);
    fallback_action.flags |= SA_RESTART;
    fallback_action.handler = handler;
    stop_signal_restore_fallback();
    uint64_t mask = os_mask_signals(SIG_UNBLOCK, OS_SIGNAL_BIT(FALLBACK_SIGNAL));
    send_tagged(os_get_thread_id(), FALLBACK_SIGNAL);
    os_mask_signals(SIG_SETMASK, mask);
}

void stop_signal_follow_program(bool is_handled) {
    AO_store(&is_handled_by_program, is_handled && !sanitizer_has_tsan());
    if (!fallback_action.handler)
        return;
    fallback_action.flags = exchange_action(STOP_SIGNAL, nullptr).flags | SA_RESTART;
    stop_signal_restore_fallback();
    save_libc_handler(exchange_action(FALLBACK_SIGNAL, &fallback_action));
}

bool stop_signal_uses_fallback(const struct thread *thread) {
    return AO_int_load(&thread->uses_fallback_signal) || AO_load(&is_handled_by_program);
}

/* RLIMIT_SIGPENDING can refuse a real-time signal, but never STOP_SIGNAL by default. */
bool stop_signal_send(struct thread *thread) {
    if (stop_signal_uses_fallback(thread)) {
        long result = can_send_tag ? send_tagged(thread->id, FALLBACK_SIGNAL)
                                   : send_untagged_fallback(thread);
        if (result != -EAGAIN)
            return result != -ESRCH;
    }
    return send_stop_signal(thread->id);
}

void stop_signal_resend(struct thread *thread) {
    stop_signal_send(thread);
    if (LIBC_MAY_MASK_FALLBACK) {
        AO_int_store(&thread->has_stale_stop_signal, true);
        send_stop_signal(thread->id);
    }
}

void stop_signal_raise(void) {
    struct thread *self = thread_self;
    pid_t id = os_get_thread_id();
    self = self && self->id == id ? self : thread_find(id);
    if (self && stop_signal_uses_fallback(self)) {
        stop_signal_restore_fallback();
        stop_signal_send(self);
    } else {
        send_stop_signal(id);
    }
}

void dusk_stop_slow(void) {
    dusk_thread_mutator->stop_pending = 0;
    stop_signal_raise();
}

/* An untagged signal is identical to libc's, so it does not matter which of the two is counted. */
bool stop_signal_accept_fallback(struct thread *self, siginfo_t *information, void *context) {
    if (stop_signal_is_tagged(information)) {
        can_send_tag = true;
        return true;
    }
    if (self && information->si_code == SI_TKILL && AO_int_load(&self->untagged_signal_count)) {
        AO_int_fetch_and_sub1_full(&self->untagged_signal_count);
        return true;
    }
    signal_handler *handler = AO_ptr_load_acquire(&libc_handler);
    if ((void *)handler != (void *)SIG_DFL && (void *)handler != (void *)SIG_IGN)
        handler(FALLBACK_SIGNAL, information, context);
    return false;
}

/* The kernel dequeues a thread's own signals before the process's. What it gives may still be the
 * program's, which is then queued again. Only the main thread may do that with the sender's id. */
void stop_signal_discard_stale(struct thread *self) {
    if (!AO_swap_full(&self->has_stale_stop_signal, false))
        return;
    uint64_t set = OS_SIGNAL_BIT(STOP_SIGNAL);
    siginfo_t information = {};
    if (OS_SYSCALL(SYS_rt_sigtimedwait, &set, &information, &(struct timespec){}, sizeof set) <=
            0 ||
        stop_signal_is_tagged(&information) || stop_signal_may_be_untagged(&information))
        return;
    if (information.si_code == SI_TKILL || information.si_code == SI_TIMER)
        OS_SYSCALL(SYS_rt_tgsigqueueinfo, getpid(), self->id, STOP_SIGNAL, &information);
    else if (OS_SYSCALL(SYS_rt_sigqueueinfo, getpid(), STOP_SIGNAL, &information) != 0)
        OS_SYSCALL(SYS_kill, getpid(), STOP_SIGNAL);
}
