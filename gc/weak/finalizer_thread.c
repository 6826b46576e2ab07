#include "gc/weak/finalizer_thread.h"

#include <dusk/lifetime.h>
#include <limits.h>
#include <pthread.h>

#include "base/event_count.h"
#include "base/os_thread.h"
#include "gc/heap/gc_options.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/stop_the_world.h"
#include "gc/threads/thread_sanitizer.h"
#include "gc/weak/finalizer.h"

/* The thread exits after this long without work, so that it never keeps a process alive. */
static constexpr uint64_t IDLE_TIMEOUT_NS = 200 * MILLISECOND;

enum finalizer_thread_state : unsigned {
    FINALIZER_THREAD_ABSENT,
    FINALIZER_THREAD_RUNNING,      /* from the moment that a thread wins the right to start it */
    FINALIZER_THREAD_START_FAILED, /* absent too */
};

static volatile unsigned thread_state;
static struct event_count wakeup;

/* A futex: 1 from before the thread dequeues a record until that finalizer has returned. */
static volatile unsigned is_busy;

static AO_t program_runs_finalizers; /* some thread has called dusk_run_finalizers */

static THREAD_LOCAL bool is_finalizer_thread;
static THREAD_LOCAL bool thread_runs_finalizers;

static bool has_work(void) {
    return finalizers_get_ready_count() && option_get(&option_finalizers) == FINALIZERS_THREAD;
}

static bool try_set_running(enum finalizer_thread_state expected_state) {
    return AO_int_compare_and_swap_full(&thread_state, expected_state, FINALIZER_THREAD_RUNNING);
}

static void run_ready_finalizers(void) {
    while (finalizers_get_ready_count()) {
        AO_int_store_full(&is_busy, true);
        finalizers_run_next();
        AO_int_store_release(&is_busy, false);
    }
    os_futex_wake(&is_busy, INT_MAX);
}

static uintptr_t wait_for_wakeup(uintptr_t seen_count, uintptr_t, uintptr_t stack_pointer) {
    blocking_region_enter(stack_pointer);
    event_count_wait(&wakeup, (unsigned)seen_count, IDLE_TIMEOUT_NS);
    blocking_region_leave();
    return 0;
}

/* With the full barriers here and in finalizer_thread_notify, either that function sees ABSENT, or
 * this one sees the new records. */
static bool try_exit(void) {
    AO_int_store_full(&thread_state, FINALIZER_THREAD_ABSENT);
    AO_nop_full();
    return !has_work() || !try_set_running(FINALIZER_THREAD_ABSENT);
}

/* With `is_irreplaceable`, it exits only after the program's last thread. */
static void run_until_idle(bool is_irreplaceable) {
    pthread_setname_np(pthread_self(), "dusk-finalizer");
    is_finalizer_thread = true;
    thread_note_running();
    thread_attach();
    do {
        unsigned seen_count = event_count_read(&wakeup);
        run_ready_finalizers();
        context_call(seen_count, 0, wait_for_wakeup);
    } while (has_work() || (is_irreplaceable && thread_count_attached() > 1) || !try_exit());
}

static void *run_finalizer_thread(void *) {
    run_until_idle(false);
    return nullptr;
}

bool finalizer_thread_notify(void) {
    if (!has_work())
        return true;
    event_count_notify(&wakeup, 1);
    unsigned state = AO_int_load(&thread_state);
    if (state == FINALIZER_THREAD_RUNNING || !try_set_running(state))
        return true;
    if (os_start_thread(run_finalizer_thread, nullptr))
        return true;
    AO_int_store_full(&thread_state, FINALIZER_THREAD_START_FAILED);
    return false;
}

bool finalizer_thread_try_claim(void) {
    return UNLIKELY(AO_int_load(&thread_state) == FINALIZER_THREAD_START_FAILED) && has_work() &&
           try_set_running(FINALIZER_THREAD_START_FAILED);
}

void finalizer_thread_take_over(void) {
    run_until_idle(true);
}

bool finalizer_thread_is_self(void) {
    return is_finalizer_thread;
}

bool finalizer_thread_is_busy(void) {
    return AO_int_load_acquire(&is_busy);
}

bool finalizer_thread_is_other(void) {
    if (option_get(&option_finalizers) == FINALIZERS_THREAD)
        return !is_finalizer_thread;
    return AO_load(&program_runs_finalizers) && !thread_runs_finalizers;
}

size_t dusk_run_finalizers(void) {
    if (UNLIKELY(!thread_runs_finalizers)) {
        thread_runs_finalizers = true;
        AO_store(&program_runs_finalizers, true);
    }
    size_t run_count = 0;
    while (finalizers_get_ready_count() && finalizers_run_next())
        run_count++;
    while (!is_finalizer_thread && finalizer_thread_is_busy())
        os_futex_wait(&is_busy, true, OS_NO_TIMEOUT);
    return run_count;
}

void finalizer_thread_reset_after_fork(void) {
    thread_state = is_finalizer_thread ? FINALIZER_THREAD_RUNNING : FINALIZER_THREAD_ABSENT;
    is_busy = is_finalizer_thread;
    event_count_reset_waiters(&wakeup);
    program_runs_finalizers = thread_runs_finalizers;
}
