/* libc's calls that install a signal handler or mask signals. See
 * gc/threads/signals/program_signals.h. */
#include <pthread.h>

#include "base/interpose.h"
#include "base/sanitizers.h"
#include "gc/threads/signals/program_signals.h"
#include "gc/threads/signals/signal_numbers.h"

/* The flags of the action that each form of signal() installs. */
static constexpr int BSD_FLAGS = SA_RESTART;
[[maybe_unused]] static constexpr int SYSTEM_V_FLAGS = (int)(SA_RESETHAND | SA_NODEFER);

int wrapper_sigaction(int signal, const struct sigaction *action,
                      struct sigaction *previous) __asm__(WRAPPER_NAME(sigaction))
    __attribute__((visibility("default")));

int wrapper_sigaction(int signal, const struct sigaction *action, struct sigaction *previous) {
    return program_signals_set_action(signal, action, previous);
}

/* libc's headers do not declare them all, and mark some as deprecated. */
#define HANDLER_SETTER(name, flags)                                                           \
    DECLARE_ORIGINAL(name, nullptr);                                                          \
    sighandler_t wrapper_##name(int signal, sighandler_t handler) __asm__(WRAPPER_NAME(name)) \
        __attribute__((visibility("default")));                                               \
    sighandler_t wrapper_##name(int signal, sighandler_t handler) {                           \
        return program_signals_set_handler(ORIGINAL_ADDRESS(name), signal, handler, flags);   \
    }

HANDLER_SETTER(signal, BSD_FLAGS)
HANDLER_SETTER(bsd_signal, BSD_FLAGS)

#ifdef __GLIBC__
HANDLER_SETTER(ssignal, BSD_FLAGS)
HANDLER_SETTER(sysv_signal, SYSTEM_V_FLAGS)
HANDLER_SETTER(__sysv_signal, SYSTEM_V_FLAGS) /* `signal`, in a program built for strict ISO C */
#endif

/* sigset also changes the mask, and its result depends on the previous one. */
sighandler_t wrapper_sigset(int signal, sighandler_t handler) __asm__(WRAPPER_NAME(sigset))
    __attribute__((visibility("default")));

sighandler_t wrapper_sigset(int signal, sighandler_t handler) {
    sigset_t set;
    sigset_t previous_set;
    struct sigaction previous;
    struct sigaction action = {.sa_handler = handler};
    if (sigemptyset(&set) != 0 || sigaddset(&set, signal) != 0 ||
        program_signals_set_action(signal, handler == SIG_HOLD ? nullptr : &action, &previous) !=
            0 ||
        sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &set, &previous_set) != 0)
        return SIG_ERR;
    return sigismember(&previous_set, signal) ? SIG_HOLD : previous.sa_handler;
}

/* A mask is the program's own, except under ThreadSanitizer: see thread_sanitizer.h. */
static const sigset_t *filter_mask(int how, const sigset_t *set, sigset_t *copy) {
    if (!set || how == SIG_UNBLOCK || !sanitizer_has_tsan())
        return set;
    *copy = *set;
    sigdelset(copy, STOP_SIGNAL);
    return copy;
}

WRAPPER(int, pthread_sigmask, int how, const sigset_t *set, sigset_t *previous) {
    sigset_t copy;
    return ORIGINAL(pthread_sigmask)(how, filter_mask(how, set, &copy), previous);
}

WRAPPER(int, sigprocmask, int how, const sigset_t *set, sigset_t *previous) {
    sigset_t copy;
    return ORIGINAL(sigprocmask)(how, filter_mask(how, set, &copy), previous);
}
