/* A suspended thread waits in a signal handler, where pauses can still stop it. Each has a record,
 * whose state begins as REQUESTED:
 *
 *   REQUESTED -> PARKED      the handler, by compare-and-swap; it then waits while the state is
 * PARKED any state -> RELEASED    the thread that withdraws the request, or resumes the target
 *
 * A handler may run late, so records are reused but never freed. */
#include "compat/libgc/suspension.h"

#include <dusk/mutator.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "compat/libgc/library.h"
#include "gc/client/cycles.h"
#include "gc/client/threads.h"

static constexpr long POLL_INTERVAL_NS = 200 * MICROSECOND;
static constexpr unsigned MAX_LOCK_ATTEMPT_COUNT = 50;

enum suspension_state : unsigned { RELEASED, REQUESTED, PARKED };

struct suspension {
    struct suspension *next; /* immutable: the list only grows, at its head */
    AO_t thread;             /* a pthread_t, or 0 in a free record; written under `mutex` */
    volatile unsigned state;
    volatile unsigned handler_count; /* atomic: handlers that may still read `state` */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct suspension *suspensions;
static int suspend_signal = SIGPWR, restart_signal;

int GC_get_suspend_signal(void) {
    return suspend_signal;
}

/* No signal restarts threads. Clients leave the result unmasked, which suits dusk's stop signal. */
GC_CALL(int, GC_get_thr_restart_signal, void) {
    return restart_signal ?: client_get_stop_signal();
}

/* As in libgc, these two have no effect once the library has started. */
GC_CALL(void, GC_set_suspend_signal, int signal) {
    if (!libgc_is_started())
        suspend_signal = signal;
}

GC_CALL(void, GC_set_thr_restart_signal, int signal) {
    if (!libgc_is_started())
        restart_signal = signal;
}

static void sleep_briefly(void) {
    nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL_NS}, nullptr);
}

static struct suspension *find_suspension(uintptr_t thread) {
    struct suspension *record = AO_ptr_load_acquire(&suspensions);
    while (record && AO_load_acquire(&record->thread) != thread)
        record = record->next;
    return record;
}

/* No pause could stop a thread that waited in a critical section, so it awaits the next signal. */
static void wait_until_resumed(int) {
    struct suspension *record = find_suspension((uintptr_t)pthread_self());
    if (!record || dusk_get_mutator_()->in_critical_section)
        return;
    int saved_errno = errno;
    AO_int_fetch_and_add1_full(&record->handler_count);
    if (AO_load_acquire(&record->thread) == (uintptr_t)pthread_self() &&
        AO_int_compare_and_swap_full(&record->state, REQUESTED, PARKED))
        while (AO_int_load_acquire(&record->state) == PARKED)
            syscall(SYS_futex, &record->state, FUTEX_WAIT_PRIVATE, PARKED, nullptr);
    AO_int_fetch_and_sub1_full(&record->handler_count);
    errno = saved_errno;
}

static void release_thread(struct suspension *record) {
    AO_int_store_full(&record->state, RELEASED);
    syscall(SYS_futex, &record->state, FUTEX_WAKE_PRIVATE, 1);
    while (AO_int_load_acquire(&record->handler_count))
        sleep_briefly();
}

/* For a thread that has exited, musl returns the clock of thread 0, which means the caller. */
static bool has_exited(pthread_t thread) {
    constexpr clockid_t own_clock = -2;
    clockid_t clock = 0;
    return pthread_getcpuclockid(thread, &clock) != 0 || clock == own_clock;
}

static bool can_take_allocation_lock(void) {
    for (unsigned count = 0; count < MAX_LOCK_ATTEMPT_COUNT; count++, sleep_briefly()) {
        if (client_try_lock_world()) {
            client_unlock_world();
            return true;
        }
    }
    return false;
}

/* The target may hold the allocation lock as it parks, and is then released for another attempt. */
static void park_thread(struct suspension *record, pthread_t thread) {
    for (;; release_thread(record)) {
        AO_int_store_full(&record->state, REQUESTED);
        for (; AO_int_load_acquire(&record->state) != PARKED; sleep_briefly())
            if (has_exited(thread) || pthread_kill(thread, suspend_signal) != 0)
                return;
        if (libgc_holds_lock() || can_take_allocation_lock())
            return;
    }
}

static struct suspension *add_suspension(pthread_t thread) {
    struct suspension *record = find_suspension(0);
    if (!record) {
        record = calloc(1, sizeof *record);
        if (!record)
            libgc_abort("out of memory in GC_suspend_thread");
        record->next = suspensions;
        AO_ptr_store_release(&suspensions, record);
    }
    AO_store_release(&record->thread, (uintptr_t)thread);
    return record;
}

GC_CALL(void, GC_suspend_thread, pthread_t thread) {
    libgc_start();
    struct sigaction action = {.sa_handler = wait_until_resumed, .sa_flags = SA_RESTART};
    client_pthread_functions.set_signal_action(suspend_signal, &action, nullptr);
    pthread_mutex_lock(&mutex);
    bool is_self = pthread_equal(thread, pthread_self());
    struct suspension *record =
        find_suspension((uintptr_t)thread) ? nullptr : add_suspension(thread);
    if (record && is_self)
        AO_int_store_full(&record->state, REQUESTED);
    else if (record)
        park_thread(record, thread);
    pthread_mutex_unlock(&mutex);
    if (is_self)
        wait_until_resumed(0);
}

GC_CALL(void, GC_resume_thread, pthread_t thread) {
    pthread_mutex_lock(&mutex);
    struct suspension *record = find_suspension((uintptr_t)thread);
    if (record) {
        AO_store_full(&record->thread, 0);
        release_thread(record);
    }
    pthread_mutex_unlock(&mutex);
}

GC_CALL(int, GC_is_thread_suspended, pthread_t thread) {
    return find_suspension((uintptr_t)thread) != nullptr;
}

GC_CALL(void, GC_stop_world_external, void) {
    for (libgc_lock(); !client_try_stop_world(); libgc_lock()) {
        libgc_unlock();
        sleep_briefly();
    }
}

GC_CALL(void, GC_start_world_external, void) {
    client_resume_world();
    libgc_unlock();
}
