#include "gc/threads/signals/stop_handler.h"

#include <pthread.h>

#include "base/sanitizers.h"
#include "gc/threads/critical_section.h"
#include "gc/threads/discovery.h"
#include "gc/threads/handshake.h"
#include "gc/threads/signals/program_signals.h"
#include "gc/threads/signals/signal_numbers.h"
#include "gc/threads/signals/syscall_restart.h"
#include "gc/threads/stack_bounds.h"
#include "gc/threads/thread_sanitizer.h"

static preemption_hook *scheduler_hook; /* atomic */

/* Null if the thread has no record. A thread from a raw clone shares another's thread_self. */
static struct thread *find_own_record(void) {
    return !discovery_found_unlisted_threads() && thread_self ? thread_self
                                                              : thread_find(os_get_thread_id());
}

static bool is_from_raw_clone(const struct thread *self) {
    return self && !self->control_block && !discovery_owns_thread_locals(self->id);
}

/* Returns whether a pause had requested this thread to stop. */
static bool serve_request(struct thread *self, const void *context) {
    if (!self || !handshake_is_requested(self))
        return false;
    if (critical_section_defer_signal())
        return true;
    if (!thread_self)
        thread_claim(self);
    program_signals_note_stack(context);
    self->fake_stack = stack_get_fake();
    thread_sanitizer_note_stop();
    handshake_acknowledge(self, context);
    thread_sanitizer_note_resumption();
    return true;
}

static bool serve_scheduler(const siginfo_t *information) {
    preemption_hook *hook = AO_ptr_load(&scheduler_hook);
    return hook && hook(information);
}

/* A signal that was resent may arrive when there is no request. One without a tag looks like
 * pthread_kill's, and is dusk's only if there is a request. */
static void on_stop_signal(int, siginfo_t *information, void *context) {
    struct thread *self = find_own_record();
    bool is_internal = stop_signal_is_tagged(information);
    if (is_from_raw_clone(self)) {
        handshake_acknowledge(self, context);
    } else if (thread_sanitizer_defer_signal(information, context)) {
        return;
    } else {
        /* It does reach this thread, which only lacked a core when the stopper fell back. */
        if (self && is_internal && AO_swap_full(&self->has_stale_stop_signal, false))
            AO_int_store(&self->uses_fallback_signal, false);
        bool is_expected = serve_request(self, context);
        bool is_schedulers = serve_scheduler(information);
        is_internal |=
            information->si_code == SI_TKILL
                ? (is_expected || is_schedulers) && stop_signal_may_be_untagged(information)
                : is_schedulers;
    }
    if (is_internal || !program_signals_deliver_stop_signal(information, context))
        syscall_restart(context);
}

static void on_fallback_signal(int, siginfo_t *information, void *context) {
    struct thread *self = find_own_record();
    if (!stop_signal_accept_fallback(self, information, context) || !self)
        return;
    if (is_from_raw_clone(self)) {
        handshake_acknowledge(self, context);
        return;
    }
    if (thread_sanitizer_is_interrupted(context))
        return;
    serve_request(self, context);
    if (*(const uint64_t *)&((ucontext_t *)context)->uc_sigmask & OS_SIGNAL_BIT(STOP_SIGNAL))
        stop_signal_discard_stale(self);
    serve_scheduler(information);
    syscall_restart(context);
}

static void install_handlers(void) {
    lock_set_deferred_signal_handler(stop_signal_raise);
    thread_sanitizer_install_handler();
    program_signals_take_stop_signal(on_stop_signal);
    stop_signal_install_fallback(on_fallback_signal);
}

void stop_handler_install(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}

void stop_handler_set_preemption_hook(preemption_hook *hook) {
    AO_ptr_store_release(&scheduler_hook, hook);
    stop_handler_install();
}
