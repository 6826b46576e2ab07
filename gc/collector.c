#include "gc/collector.h"

#include <pthread.h>

#include "alloc/malloc/thread_cache.h"
#include "base/process_barrier.h"
#include "gc/barrier/uffd_wp.h"
#include "gc/control.h"
#include "gc/cycle.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/mutator.h"
#include "gc/heap/mutator_phase.h"
#include "gc/heap/span_lists.h"
#include "gc/mark/mark.h"
#include "gc/out_of_memory.h"
#include "gc/pacer/trigger.h"
#include "gc/roots/providers.h"
#include "gc/roots/root_block.h"
#include "gc/statistics.h"
#include "gc/threads/handshake.h"
#include "gc/threads/libc_threads.h"
#include "gc/threads/loader.h"
#include "gc/threads/signals/stop_handler.h"
#include "gc/threads/thread_locals.h"
#include "gc/weak/finalizer.h"
#include "gc/weak/finalizer_backlog.h"
#include "gc/weak/finalizer_thread.h"
#include "gc/worker_loop.h"
#include "gc/worker_pool.h"
#include "gc/workers.h"

static AO_t is_started;

static void apply_settings(void) {
    thread_register(ROLE_REGISTERED);
    lock_acquire_unranked(&world_lock);
    if (!phase_is_marking())
        trigger_update();
    lock_release_unranked(&world_lock);
    workers_wake(WAKE_ALL);
}

static void wake_all_workers(void) {
    workers_wake(WAKE_ALL);
}

static void start_once(void) {
    options_load();
    option_get_max_procs();
    option_freeze(&option_verify, "it can be set only before the collector is first used");
    phase.verify = option_get(&option_verify);
    if (phase.verify)
        thread_cache_flush();
    process_barrier_init();
    context_init();
    span_class_init();
    root_providers_add(&finalizer_root_provider);
    cycle_init();
    statistics_init();
    stop_handler_install();
    static const struct thread_hooks hooks = {mutator_detach, wake_all_workers};
    thread_set_hooks(&hooks);
    options_set_listener(apply_settings);
    apply_settings();
    AO_store_release(&is_started, true);
}

/* Allocates all that start_once and a cycle need. It may be called again after a failure. */
static bool reserve_memory(void) {
    if (!thread_register(ROLE_REGISTERED))
        return false;
    lock_acquire_unranked(&world_lock);
    bool is_reserved = span_lists_init() && mark_init();
    lock_release_unranked(&world_lock);
    return is_reserved;
}

static bool try_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (LIKELY(AO_load_acquire(&is_started)))
        return true;
    /* These take the loader's lock, whose holder may be a constructor that waits for `once`. */
    thread_locals_init();
    libc_threads_init();
    return reserve_memory() && pthread_once(&once, start_once) == 0;
}

void collector_start(void) {
    if (!try_start())
        fatal("out of memory: cannot start the collector; raise the process's memory limit");
}

/* fork holds the lock of libc's stream list by now, and a client's callback may need that lock
 * while it holds the world lock. */
static void lock_world_for_fork(void) {
    while (!lock_try_unranked(&world_lock))
        fork_wait_for_lock(FORK_GC, &world_lock);
}

/* A cycle continues in both processes. With every work lock held, no marker or sweeper holds work,
 * and the barrier buffers of the threads that the child lacks stay with their mutators. */
static void handle_fork_step(enum fork_step step) {
    loader_around_fork(step);
    if (step == FORK_CHILD) {
        thread_reset_after_fork();
        handshake_reset_after_fork();
        mutators_reset_orphans();
        workers_reset_after_fork();
        worker_loop_reset_after_fork();
        finalizer_thread_reset_after_fork();
        finalizer_backlog_reset_after_fork();
        oom_reset_after_fork();
        control_reset_after_fork();
    }
    if (step == FORK_PREPARE)
        lock_world_for_fork();
    thread_hold_work_locks(step == FORK_PREPARE);
    finalizers_around_fork(step);
    fork_hold_lock(&root_blocks_lock, step);
    layout_around_fork(step);
    uffd_wp_around_fork(step);
    span_descriptor_around_fork(step);
    mark_queue_around_fork(step);
    if (step != FORK_PREPARE)
        lock_release_unranked(&world_lock);
}

EARLY_CONSTRUCTOR static void register_hooks(void) {
    static const struct mutator_hooks hooks = {try_start, worker_pool_start_missing};
    mutator_set_hooks(&hooks);
    fork_set_handler(FORK_GC, handle_fork_step);
}
