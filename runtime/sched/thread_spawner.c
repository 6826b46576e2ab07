/* pthread_create takes libc's locks, which a stopped or preempted thread may hold. So no thread
 * calls it from inside the runtime, and sysmon, which would resume that thread, never does.
 *
 * At the thread limit, ready goroutines wait until a worker is free. Every worker may be blocked
 * on a goroutine that is pinned, or on an external thread, and those may wait for a timer or a
 * descriptor. So while requests fail, the spawner does the work that needs no new thread: it fires
 * timers, polls descriptors and resumes pinned goroutines on their own workers. */
#include "runtime/sched/thread_spawner.h"

#include <pthread.h>

#include "base/os_thread.h"
#include "gc/threads/stop_the_world.h"
#include "runtime/sched/monitor/deadlock.h"
#include "runtime/sched/monitor/preempt.h"
#include "runtime/sched/sched_options.h"
#include "runtime/sched/scheduler.h"
#include "runtime/sched/search.h"
#include "runtime/sched/worker_request.h"

constexpr unsigned SIGNAL_STACK_ORDER = 18;

/* While requests fail: the intervals between two dispatches, and two calls of pthread_create. */
constexpr uint64_t DISPATCH_INTERVAL_NS = 500 * MICROSECOND;
constexpr uint64_t CREATE_RETRY_INTERVAL_NS = 10 * MILLISECOND;

/* Constant once the scheduler has started. */
static uint64_t worker_signal_mask;

/* The spawner's. */
static size_t worker_count;
static uint64_t next_create_ns;

/* A wrapper of pthread_create, such as a crash reporter's, may have installed one already. */
static void install_signal_stack(void) {
    stack_t installed;
    if (sigaltstack(nullptr, &installed) == 0 && !(installed.ss_flags & SS_DISABLE))
        return;
    struct range range = stack_pool_alloc(SIGNAL_STACK_ORDER)->range;
    if (sigaltstack(&(stack_t){(void *)range.low, 0, range.high - range.low}, nullptr) != 0)
        fatal("sigaltstack fails with error %d on a thread of the scheduler", errno);
}

static void *run_worker(void *) {
    pthread_setname_np(pthread_self(), "dusk-worker");
    struct machine *machine = machine_attach(MACHINE_WORKER);
    machine->exceptions.allows_fast_path = !goroutines_are_observed;
    thread_exceptions_refresh(&machine->exceptions, false);
    machine_enter(machine);
    install_signal_stack();
    sanitizer_stack_init_thread(&machine->sanitizer_state);
    preempt_create_timer(machine);
    os_mask_signals(SIG_SETMASK, worker_signal_mask);
    worker_request_complete(false);
    scheduler_run_worker(machine);
}

static bool is_at_max_threads(void) {
    return worker_count >= option_get(&option_max_threads);
}

static bool try_start_worker(void) {
    if (is_at_max_threads() || os_now_ns() < next_create_ns)
        return false;
    bool has_started = os_start_thread(run_worker, nullptr);
    worker_count += has_started;
    next_create_ns = has_started ? 0 : os_now_ns() + CREATE_RETRY_INTERVAL_NS;
    return has_started;
}

/* Timers touch roots, so from its first call on, pauses stop this thread too. */
static void dispatch_without_worker(void) {
    struct machine *machine = machine_find_self();
    if (!machine) {
        machine = machine_attach(MACHINE_SPAWNER);
        sanitizer_stack_init_thread(&machine->sanitizer_state);
    }
    machine_enter(machine);
    search_poll_events(machine);
    idle_flush_queues();
    for (struct goroutine *goroutine; (goroutine = global_queue_take_pinned());)
        idle_resume_pinned(goroutine->pinned_to);
    machine_wait(machine, os_now_ns() + DISPATCH_INTERVAL_NS);
    worker_request_complete(true);
    idle_recheck();
    machine_leave(machine);
}

static void *run_thread_spawner(void *) {
    pthread_setname_np(pthread_self(), "dusk-spawner");
    thread_register(ROLE_WORKER);
    for (;;) {
        worker_request_wait();
        if (!try_start_worker()) {
            dispatch_without_worker();
            deadlock_check_at_thread_limit(worker_count, is_at_max_threads());
        }
    }
    __builtin_unreachable();
}

void thread_spawner_set_signal_mask(uint64_t signal_mask) {
    worker_signal_mask = signal_mask & ~(OS_SIGNAL_BIT(STOP_SIGNAL) | OS_SIGNAL_BIT(SIGSEGV));
}

void thread_spawner_start(void) {
    if (!os_start_thread_with_retry(run_thread_spawner))
        fatal("pthread_create fails for the scheduler's first thread; raise the limit on threads");
}

void thread_spawner_reset_after_fork(void) {
    const struct machine *self = machine_find_self();
    worker_count = self && machine_is_worker(self);
    worker_request_complete(false);
}
