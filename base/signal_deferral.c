#include "base/signal_deferral.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/lock.h"
#include "base/os.h"

constexpr unsigned QUEUE_CAPACITY = 4;

/* The kernel uses only this prefix of a siginfo_t. */
constexpr size_t KERNEL_SIGINFO_BYTES = 48;

/* A fault would recur, abort must not return, and a profiler needs the interrupted address. */
constexpr uint64_t IMMEDIATE_SIGNALS = OS_SIGNAL_BIT(SIGSEGV) | OS_SIGNAL_BIT(SIGBUS) |
                                       OS_SIGNAL_BIT(SIGILL) | OS_SIGNAL_BIT(SIGFPE) |
                                       OS_SIGNAL_BIT(SIGTRAP) | OS_SIGNAL_BIT(SIGSYS) |
                                       OS_SIGNAL_BIT(SIGABRT) | OS_SIGNAL_BIT(SIGPROF);

struct kernel_sigaction {
    void *handler;
    unsigned long flags;
    void *restorer;
    uint64_t mask;
};

/* Written by the owning thread with all signals blocked, and in the child of a fork. */
static THREAD_LOCAL struct signal_queue {
    unsigned count;
    uint64_t signals;
    char entries[QUEUE_CAPACITY][KERNEL_SIGINFO_BYTES];
} queue;

void signal_discard_deferred(void) {
    queue.count = 0;
    queue.signals = 0;
}

/* The signals stay pending until the mask is restored, so the kernel orders their delivery. */
static void resend_signals(void) {
    uint64_t mask = os_mask_signals(SIG_BLOCK, UINT64_MAX);
    pid_t thread_id = os_get_thread_id();
    for (unsigned i = 0; i < queue.count; i++) {
        siginfo_t information = {};
        memcpy(&information, queue.entries[i], KERNEL_SIGINFO_BYTES);
        if (OS_SYSCALL(SYS_rt_tgsigqueueinfo, getpid(), thread_id, information.si_signo,
                       &information) != 0)
            OS_SYSCALL(SYS_tgkill, getpid(), thread_id, information.si_signo);
    }
    signal_discard_deferred();
    os_mask_signals(SIG_SETMASK, mask);
}

static bool enqueue_signal(const siginfo_t *information) {
    lock_defer_call(LOCK_DEFERRED_SIGNAL_HANDLERS, resend_signals);
    /* Like the kernel, this merges repeats of a signal that is not real-time. */
    if (information->si_signo <= SIGSYS && queue.signals & OS_SIGNAL_BIT(information->si_signo))
        return true;
    if (queue.count == QUEUE_CAPACITY)
        return false;
    memcpy(queue.entries[queue.count++], information, KERNEL_SIGINFO_BYTES);
    queue.signals |= OS_SIGNAL_BIT(information->si_signo);
    return true;
}

bool signal_defer_if_locked(int signal, const siginfo_t *information) {
    unsigned held_ranks = thread_locks.held_ranks;
    if (LIKELY(!held_ranks)) {
        /* This signal interrupted lock_raise_deferred_signal, which never resumes if the program's
         * handler calls siglongjmp. */
        if (UNLIKELY(queue.count))
            resend_signals();
        return false;
    }
    /* An idle scheduler thread sleeps with RANK_RUNTIME, for an unbounded time. */
    if (held_ranks & 1U << RANK_RUNTIME || IMMEDIATE_SIGNALS & OS_SIGNAL_BIT(signal))
        return false;
    /* With SA_RESETHAND, a resent signal would get the default action. */
    struct kernel_sigaction action = {};
    if (OS_SYSCALL(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask) != 0 ||
        action.flags & SA_RESETHAND)
        return false;
    /* POSIX orders the values of a real-time signal. A resent one would follow those that were
     * queued meanwhile, and those that exceeded QUEUE_CAPACITY. */
    if (signal > SIGSYS && action.flags & SA_SIGINFO && information->si_code == SI_QUEUE)
        return false;
    siginfo_t substitute = {.si_signo = signal, .si_code = SI_USER};
    uint64_t mask = os_mask_signals(SIG_BLOCK, UINT64_MAX);
    bool is_queued = enqueue_signal(action.flags & SA_SIGINFO ? information : &substitute);
    os_mask_signals(SIG_SETMASK, mask);
    return is_queued;
}
