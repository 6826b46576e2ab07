#include "gc/worker_pool.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/os.h"
#include "base/os_thread.h"
#include "base/process_barrier.h"
#include "gc/heap/gc_options.h"
#include "gc/policy.h"
#include "gc/threads/thread.h"
#include "gc/weak/finalizer_thread.h"
#include "gc/worker_loop.h"
#include "gc/workers.h"

static constexpr uint64_t START_RETRY_INTERVAL_NS = SECOND;
static constexpr size_t MAX_DEFAULT_WORKER_COUNT = 15;

static AO_t next_start_ns; /* after a failure to start a worker */

static size_t get_target_count(void) {
    size_t setting = option_get(&option_markers);
    if (setting == OPTION_OFF && AO_load(&gc_policy.defers_workers))
        return 0;
    return setting != OPTION_OFF
               ? setting
               : min_size(max_size(option_get_max_procs() - 1, 1), MAX_DEFAULT_WORKER_COUNT);
}

/* Workers must not keep the process alive once the program's threads have exited. */
static bool try_retire(void) {
    size_t count = workers_get_count();
    return count > (thread_count_attached() ? get_target_count() : 0) &&
           workers_try_decrement_count(count);
}

static void record_start_failure(void) {
    AO_store(&next_start_ns, os_now_coarse_ns() + START_RETRY_INTERVAL_NS);
    workers_decrement_count();
}

static void run_until_retired(void) {
    for (;;) {
        unsigned epoch = workers_get_wakeup_epoch();
        if (finalizer_thread_try_claim()) {
            workers_decrement_count();
            thread_unregister();
            finalizer_thread_take_over();
            return;
        }
        if (!worker_do_cycle_work(epoch)) {
            if (try_retire()) {
                thread_unregister();
                return;
            }
            worker_do_idle_work(epoch);
        }
        /* The cycle hook has attached this thread, which exits like one of the program's. */
        if (thread_self->role != ROLE_WORKER) {
            workers_decrement_count();
            if (thread_count_attached() > 1)
                worker_pool_start_missing();
            return;
        }
    }
}

static void *run_worker_thread(void *) {
    pthread_setname_np(pthread_self(), "dusk-gc");
    /* A SCHED_BATCH thread does not preempt the thread that wakes it. */
    OS_SYSCALL(SYS_sched_setscheduler, 0, SCHED_BATCH, &(struct sched_param){});
    process_barrier_register(); /* otherwise the first tracked cycle would, in its pause */
    if (thread_register(ROLE_WORKER))
        run_until_retired();
    else
        record_start_failure();
    return nullptr;
}

void worker_pool_start_missing(void) {
    for (size_t count; UNLIKELY((count = workers_get_count()) < get_target_count());) {
        if (!thread_count_attached() || os_now_coarse_ns() < AO_load(&next_start_ns))
            return;
        if (workers_try_increment_count(count) && !os_start_thread(run_worker_thread, nullptr))
            record_start_failure();
    }
}
