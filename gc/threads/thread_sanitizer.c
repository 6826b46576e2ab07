#include "gc/threads/thread_sanitizer.h"

#include <sys/syscall.h>
#include <ucontext.h>

#include "base/arch/context.h"
#include "base/fork.h"
#include "base/interpose.h"
#include "base/sanitizers.h"
#include "gc/threads/critical_section.h"
#include "gc/threads/signals/signal_numbers.h"

/* Linux never sends it, and it cannot be chosen as the stop signal. */
static constexpr int DEFERRAL_SIGNAL = SIGSTKFLT;

/* The sanitizer's interceptors, which call dusk's wrappers. */
int sanitizer_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
    SANITIZER_FUNCTION(__interceptor_sigaction);
int sanitizer_sigmask(int how, const sigset_t *set, sigset_t *old)
    SANITIZER_FUNCTION(__interceptor_pthread_sigmask);
void *sanitizer_current_fiber(void) SANITIZER_FUNCTION(__tsan_get_current_fiber);
size_t sanitizer_call_depth(void) SANITIZER_FUNCTION(__tsan_testonly_shadow_stack_current_size);
void sanitizer_allow_races(const char *file, int line, const void *start, size_t size,
                           const char *why) SANITIZER_FUNCTION(AnnotateBenignRaceSized);

static THREAD_LOCAL bool is_started;

/* Their addresses identify the two synchronisation points to the sanitizer. */
static char stop_point, resume_point;

static void raise_with_information(int signal, const siginfo_t *information) {
    OS_SYSCALL(SYS_rt_tgsigqueueinfo, getpid(), os_get_thread_id(), signal, information);
}

/* The sanitizer calls this with every signal masked, and would unmask them inside its own code. */
static void on_deferral_signal(int, siginfo_t *information, void *) {
    raise_with_information(STOP_SIGNAL, information);
    os_mask_signals(SIG_SETMASK, os_mask_signals(SIG_UNBLOCK, OS_SIGNAL_BIT(STOP_SIGNAL)));
}

/* The sanitizer masks every signal as it delivers one, and may leave them so. Such a thread
 * would never stop, so the call must come through dusk's wrapper. */
static bool sanitizer_can_mask_stop_signal(void) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, STOP_SIGNAL);
    uint64_t mask = os_mask_signals(SIG_UNBLOCK, OS_SIGNAL_BIT(STOP_SIGNAL));
    sanitizer_sigmask(SIG_BLOCK, &stop, nullptr);
    return os_mask_signals(SIG_SETMASK, mask) & OS_SIGNAL_BIT(STOP_SIGNAL);
}

void thread_sanitizer_install_handler(void) {
    if (!sanitizer_has_tsan())
        return;
    if (!interpose_is_shared_library || !sanitizer_sigmask || sanitizer_can_mask_stop_signal())
        fatal("under ThreadSanitizer, link the program itself with libdusk.so; libdusk.a and "
              "dlopen are not safe there");
    struct sigaction action = {.sa_sigaction = on_deferral_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (!sanitizer_sigaction || sanitizer_sigaction(DEFERRAL_SIGNAL, &action, nullptr) != 0)
        fatal("the collector cannot install its handler with ThreadSanitizer");
}

bool thread_sanitizer_is_interrupted(const void *signal_context) {
    return sanitizer_has_tsan() &&
           sanitizer_contains_code(context_get_program_counter(signal_context));
}

bool thread_sanitizer_defer_signal(const siginfo_t *information, void *signal_context) {
    if (!thread_sanitizer_is_interrupted(signal_context))
        return false;
    sigdelset(&((ucontext_t *)signal_context)->uc_sigmask, DEFERRAL_SIGNAL);
    raise_with_information(DEFERRAL_SIGNAL, information);
    return true;
}

static bool can_call_sanitizer(void) {
    return UNLIKELY(sanitizer_call_depth) &&
           (is_started || (sanitizer_current_fiber() && sanitizer_call_depth()));
}

/* Inside its interceptor of a sleep, the sanitizer defers no signal. So one would stop the
 * thread in this call, with a lock that the stopper needs. */
static void report_order(void (*report)(const volatile void *address), const char *address) {
    if (!can_call_sanitizer())
        return;
    uint64_t mask = os_mask_signals(SIG_BLOCK, ~LIBC_RESERVED_SIGNALS);
    report(address);
    os_mask_signals(SIG_SETMASK, mask);
}

void thread_sanitizer_note_stop(void) {
    report_order(sanitizer_release_slow, &stop_point);
}

void thread_sanitizer_note_pause(void) {
    sanitizer_acquire(&stop_point);
    sanitizer_release(&resume_point);
}

void thread_sanitizer_note_resumption(void) {
    report_order(sanitizer_acquire_slow, &resume_point);
}

bool thread_sanitizer_note_start(void) {
    is_started = sanitizer_has_tsan();
    return is_started;
}

void thread_sanitizer_note_end(void) {
    thread_sanitizer_note_stop();
    is_started = false;
}

static void ignore_mutator_races(const struct dusk_mutator *mutator) {
    sanitizer_allow_races(__FILE__, __LINE__, mutator, sizeof *mutator, "dusk's mutator");
}

void thread_sanitizer_hide_mutator(const struct dusk_mutator *mutator) {
    if (can_call_sanitizer())
        ignore_mutator_races(mutator);
}

EARLY_CONSTRUCTOR static void hide_internal_accesses(void) {
    if (sanitizer_has_tsan() && interpose_is_shared_library) {
        sanitizer_bypass_interceptors();
        ignore_mutator_races(&detached_mutator);
    }
}
