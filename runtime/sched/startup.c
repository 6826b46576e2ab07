#include "runtime/sched/startup.h"

#include "gc/cycle_hook.h"
#include "gc/threads/stop_the_world.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/monitor/goroutine_trace.h"
#include "runtime/sched/monitor/preempt.h"
#include "runtime/sched/monitor/sysmon.h"
#include "runtime/sched/pin.h"
#include "runtime/sched/sched_options.h"
#include "runtime/sched/stack/overflow.h"
#include "runtime/sched/stack/scan.h"
#include "runtime/sched/thread_spawner.h"

/* Unranked. It comes before all of dusk's other locks. */
static struct lock lock;

uint64_t startup_lock(void) {
    uint64_t signal_mask = os_mask_signals(SIG_BLOCK, PROGRAM_SIGNALS);
    lock_acquire_unranked(&lock);
    return signal_mask;
}

void startup_unlock(uint64_t signal_mask) {
    lock_release_unranked(&lock);
    os_mask_signals(SIG_SETMASK, signal_mask);
}

static void start_scheduler(uint64_t signal_mask) {
    processors_create();
    option_freeze(&option_stack_size, "it can be set only before the first goroutine or timer");
    stack_pool_init(option_get(&option_stack_size));
    spin_is_multicore = os_get_cpu_count() > 1;
    goroutine_trace_init();
    idle_init();
    scan_register_provider();
    static const struct goroutine_pinning pinning = {pin_begin, pin_end};
    cycle_hook_set_pinning(&pinning);
    preempt_init();
    overflow_install_handler();
    thread_spawner_set_signal_mask(signal_mask);
    thread_spawner_start();
    sysmon_start();
    AO_store_release(&processors_are_published, true);
}

void startup_run(void) {
    cxx_runtimes_discover(false);
    uint64_t signal_mask = startup_lock();
    if (!processors_are_started())
        start_scheduler(signal_mask);
    startup_unlock(signal_mask);
}
