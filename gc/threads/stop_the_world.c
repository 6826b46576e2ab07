#include "gc/threads/stop_the_world.h"

#include "base/options/options.h"
#include "base/sanitizers.h"
#include "gc/threads/discovery.h"
#include "gc/threads/handshake.h"
#include "gc/threads/signals/stop_signal.h"
#include "gc/threads/thread_sanitizer.h"

static constexpr uint64_t POLL_INTERVAL_NS = 250 * MICROSECOND;

/* A thread that has not acknowledged STOP_SIGNAL after this long gets FALLBACK_SIGNAL. */
static constexpr uint64_t FALLBACK_DELAY_NS = 500 * MICROSECOND;

/* Then the signal is sent again at intervals that double from this one. A handler of the program's
 * can interrupt a thread before it raises its deferred signal, and never return. FALLBACK_SIGNAL
 * queues, so the number that is sent to a thread that masks it must stay small. */
static constexpr uint64_t MIN_RESEND_INTERVAL_NS = 20 * MILLISECOND;

/* A pause is abandoned when no thread has acknowledged for this long. That is more than a time
 * slice of a thread that waits for a core, and keeps the pause under 20 ms. */
static constexpr uint64_t STOP_TIMEOUT_NS = 6 * MILLISECOND;

/* Or when the attempt has taken this long in all, plus the second time for each signalled thread.
 * After several timeouts in a row that sum doubles with each, for a machine that is overloaded. */
static constexpr uint64_t ATTEMPT_TIMEOUT_NS = 10 * MILLISECOND;
static constexpr uint64_t TIMEOUT_PER_THREAD_NS = 100 * MICROSECOND;
static constexpr unsigned MAX_STRICT_ATTEMPTS = 3;

/* The standby timeout doubles with every second pause in a row that times out, until it is long
 * enough for several threads in long system calls to be on standby together. */
static constexpr unsigned MAX_DOUBLINGS = 10;

static constexpr uint64_t FAILURE_TIMEOUT_NS = 10 * SECOND;

/* Under world_lock. Other threads read the last two as hints. */
static struct stw_state {
    const struct stop_observer *observer;
    const struct stop_observer *current_observer; /* of the current attempt, or null */
    bool is_complete;                             /* the current attempt */
    bool is_fallback_restored;                    /* during the current attempt */
    uint64_t deadline_ns;                         /* of the current attempt */
    size_t discovered_count;                      /* by the current search */
    unsigned timeout_count;                       /* pauses in a row that timed out */
    pid_t overdue_thread_id;    /* the last that was found OVERDUE, or 0 if none can be */
    uint64_t next_poll_time_ns; /* of the OVERDUE threads */
    uint64_t last_failure_time_ns;
    AO_t failure_duration_ns; /* of the attempts since the last complete one, or 0 */
    AO_t has_timed_out;
} stw;

void world_set_stop_observer(const struct stop_observer *observer) {
    stw.observer = observer;
}

static bool is_in_scope(const struct thread *thread, enum stop_scope scope) {
    return thread != thread_self && thread->role < ROLE_DETACHED &&
           (scope == STOP_ALL || thread->mutator);
}

static void restore_fallback_once(const struct thread *thread) {
    if (stop_signal_uses_fallback(thread) && !stw.is_fallback_restored) {
        stop_signal_restore_fallback();
        stw.is_fallback_restored = true;
    }
}

static bool send_signal(struct thread *thread) {
    restore_fallback_once(thread);
    return stop_signal_send(thread);
}

/* The record stays while the kernel knows the id, since a new thread with that id may be claiming
 * it in its handler. discovery.c then finds that thread, or removes the record. */
static void exempt_exited_thread(struct thread *thread) {
    if (!handshake_withdraw(thread, THREAD_RUNNING) &&
        !handshake_change_state(thread, THREAD_OVERDUE, THREAD_RUNNING))
        return;
    /* A late destructor may have attached it again, and its thread-locals may be unmapped. */
    thread_detach_mutator(thread);
    thread->role = ROLE_EXEMPT;
}

/* Under ThreadSanitizer STOP_SIGNAL is never masked, but is resent: see thread_sanitizer.h. */
static void poll_thread(struct thread *thread, uint64_t now_ns) {
    if (!os_signal_thread(thread->id, 0) || discovery_has_exited(thread)) {
        exempt_exited_thread(thread);
        return;
    }
    uint64_t elapsed_ns = saturating_sub(now_ns, thread->signal_time_ns);
    bool uses_fallback = stop_signal_uses_fallback(thread);
    if (!uses_fallback && sanitizer_has_tsan()) {
        send_signal(thread);
    } else if (!uses_fallback && elapsed_ns >= FALLBACK_DELAY_NS) {
        AO_int_store_full(&thread->uses_fallback_signal, true);
        AO_int_store(&thread->has_stale_stop_signal, true);
        thread->signal_time_ns = now_ns;
        send_signal(thread);
    } else if (uses_fallback && elapsed_ns >= thread->resend_interval_ns) {
        thread->resend_interval_ns *= 2;
        thread->signal_time_ns = now_ns;
        restore_fallback_once(thread);
        stop_signal_resend(thread);
    }
}

static uint64_t scale_timeout(uint64_t timeout_ns) {
    return timeout_ns << min_size(saturating_sub(stw.timeout_count, MAX_STRICT_ATTEMPTS),
                                  MAX_DOUBLINGS);
}

/* Returns whether the thread was signalled. */
static bool request_stop(struct thread *thread, uint64_t now_ns) {
    if (!handshake_request(thread))
        return false;
    stw.deadline_ns += scale_timeout(TIMEOUT_PER_THREAD_NS);
    thread->signal_time_ns = now_ns;
    thread->resend_interval_ns = sanitizer_has_tsan() ? POLL_INTERVAL_NS : MIN_RESEND_INTERVAL_NS;
    if (!send_signal(thread))
        exempt_exited_thread(thread);
    return true;
}

static void mark_pending_threads_overdue(void) {
    unsigned doublings = (unsigned)min_size(stw.timeout_count / 2, MAX_DOUBLINGS);
    handshake_set_standby_timeout(MIN_STANDBY_TIMEOUT_NS << doublings);
    FOR_EACH_THREAD(thread) {
        if (handshake_withdraw(thread, THREAD_OVERDUE)) {
            stw.overdue_thread_id = thread->id;
            stw.is_complete = false;
        }
    }
    stw.timeout_count += !stw.is_complete;
}

/* Afterwards no thread is REQUESTED. A handler that has changed its state, but not yet
 * pending_count, only delays the next call. */
static void wait_for_acknowledgements(void) {
    uint64_t progress_time_ns = os_now_ns();
    uint64_t poll_time_ns = progress_time_ns + POLL_INTERVAL_NS;
    for (unsigned pending_count; (pending_count = handshake_count_pending());) {
        handshake_wait_for_pending(POLL_INTERVAL_NS);
        uint64_t now_ns = os_now_ns();
        bool has_progressed = handshake_count_pending() != pending_count;
        progress_time_ns = has_progressed ? now_ns : progress_time_ns;
        if (now_ns - progress_time_ns >= STOP_TIMEOUT_NS || now_ns >= stw.deadline_ns) {
            mark_pending_threads_overdue();
            return;
        }
        if (!has_progressed && now_ns >= poll_time_ns) {
            FOR_EACH_THREAD(thread) {
                if (AO_int_load(&thread->state) == THREAD_REQUESTED)
                    poll_thread(thread, now_ns);
            }
            poll_time_ns = os_now_ns() + POLL_INTERVAL_NS;
        }
    }
}

static void stop_discovered_thread(struct thread *thread) {
    stw.discovered_count++;
    request_stop(thread, os_now_ns());
}

/* A stopped thread starts no other, so this terminates. */
static void stop_unknown_threads(void) {
    do {
        stw.discovered_count = 0;
        bool is_search_complete = discovery_find_threads(stop_discovered_thread);
        wait_for_acknowledgements();
        stw.is_complete &= is_search_complete;
    } while (stw.is_complete && stw.discovered_count);
}

/* A gap between two attempts counts for at most a second, so that a process that was suspended or
 * idle meanwhile does not time out. */
static void record_failure(void) {
    uint64_t now_ns = os_now_ns();
    uint64_t gap_ns = stw.failure_duration_ns ? now_ns - stw.last_failure_time_ns : 0;
    stw.last_failure_time_ns = now_ns;
    AO_store(&stw.failure_duration_ns, stw.failure_duration_ns + min_size(gap_ns, SECOND) + 1);
    if (stw.failure_duration_ns < FAILURE_TIMEOUT_NS || stw.has_timed_out)
        return;
    AO_store(&stw.has_timed_out, true);
    if (stw.overdue_thread_id)
        print_warning("thread %d has not stopped for 10 s, and the collector frees nothing until "
                      "it does; it is in an uninterruptible system call, or masks every signal by "
                      "a raw one",
                      stw.overdue_thread_id);
    else
        print_warning("the collector has not found every thread's roots for 10 s, and frees "
                      "nothing until it does");
}

bool world_can_stop(enum stop_scope scope) {
    stw.is_fallback_restored = false;
    if (LIKELY(!stw.overdue_thread_id))
        return true;
    uint64_t now_ns = os_now_ns();
    bool should_poll = now_ns >= stw.next_poll_time_ns;
    if (should_poll)
        stw.next_poll_time_ns = now_ns + POLL_INTERVAL_NS;
    bool can_stop = true;
    stw.overdue_thread_id = 0;
    FOR_EACH_THREAD(thread) {
        if (AO_int_load(&thread->state) != THREAD_OVERDUE)
            continue;
        /* Neither the caller nor a thread that has since left the scope needs to acknowledge. */
        if (!is_in_scope(thread, STOP_ALL))
            handshake_change_state(thread, THREAD_OVERDUE, THREAD_RUNNING);
        else if (should_poll)
            poll_thread(thread, now_ns);
        if (AO_int_load(&thread->state) == THREAD_OVERDUE) {
            stw.overdue_thread_id = thread->id;
            can_stop &= !is_in_scope(thread, scope);
        }
    }
    if (!can_stop)
        record_failure();
    return can_stop;
}

static void stop_known_threads(enum stop_scope scope) {
    unsigned max_procs = option_get_max_procs();
    unsigned signalled_count = 0;
    uint64_t now_ns = os_now_ns();
    stw.deadline_ns = now_ns + scale_timeout(ATTEMPT_TIMEOUT_NS);
    handshake_allow_spinning(max_procs > 1);
    FOR_EACH_THREAD(thread) {
        if (is_in_scope(thread, scope) && request_stop(thread, now_ns) &&
            ++signalled_count == max_procs)
            handshake_allow_spinning(false);
    }
    wait_for_acknowledgements();
}

/* See thread_claim. */
static void detach_inherited_mutators(void) {
    FOR_EACH_THREAD(thread) {
        if (AO_int_load_acquire(&thread->state) == THREAD_STOPPED && !thread->is_attached)
            thread_detach_mutator(thread);
    }
}

bool world_stop(enum stop_scope scope) {
    const struct stop_observer *observer = scope == STOP_ALL ? stw.observer : nullptr;
    stw.is_complete = world_can_stop(scope);
    if (!stw.is_complete)
        return false;
    stw.current_observer = observer;
    if (observer)
        observer->before_stop();
    stop_known_threads(scope);
    if (scope == STOP_ALL && stw.is_complete)
        stop_unknown_threads();
    detach_inherited_mutators();
    if (observer)
        observer->after_stop(stw.is_complete);
    thread_sanitizer_note_pause();
    return stw.is_complete;
}

void world_abandon_stop(void) {
    stw.is_complete = false;
}

void world_resume(void) {
    bool has_overdue_threads = stw.overdue_thread_id;
    if (!stw.is_complete) {
        record_failure();
    } else if (!has_overdue_threads) {
        stw.timeout_count = 0;
        AO_store(&stw.failure_duration_ns, 0);
        AO_store(&stw.has_timed_out, false);
    }
    const struct stop_observer *observer = stw.current_observer;
    stw.current_observer = nullptr;
    if (observer)
        observer->before_resume();
    handshake_resume_all(!stw.is_complete && has_overdue_threads);
    if (observer)
        observer->after_resume();
}

bool world_is_failing(void) {
    return AO_load(&stw.failure_duration_ns);
}

bool world_has_timed_out(void) {
    return AO_load(&stw.has_timed_out);
}
