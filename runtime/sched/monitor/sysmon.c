#include "runtime/sched/monitor/sysmon.h"

#include <pthread.h>

#include "base/os_thread.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/monitor/deadlock.h"
#include "runtime/sched/monitor/preempt.h"
#include "runtime/sched/netpoll/netpoll.h"
#include "runtime/sched/sched_options.h"
#include "runtime/sched/stack/shrink.h"

/* The period doubles from the minimum while no processor is retaken. */
constexpr uint64_t MIN_PERIOD_NS = 20 * MICROSECOND;
constexpr uint64_t MAX_PERIOD_NS = MILLISECOND;

/* Once every processor has been idle for IDLE_THRESHOLD_NS, the period is IDLE_PERIOD_NS. */
constexpr uint64_t IDLE_THRESHOLD_NS = 10 * MILLISECOND;
constexpr uint64_t IDLE_PERIOD_NS = 100 * MILLISECOND;

static AO_t is_started;

/* Returns whether it retook a processor. */
static bool inspect_processors(uint64_t now_ns) {
    bool has_retaken = false;
    FOR_EACH_PROCESSOR(processor) {
        has_retaken |= preempt_inspect(processor, now_ns);
    }
    idle_recheck();
    return has_retaken;
}

static void *run_sysmon(void *) {
    pthread_setname_np(pthread_self(), "dusk-sysmon");
    struct machine *machine = machine_attach(MACHINE_SYSMON);
    uint64_t last_active_ns = os_now_ns();
    uint64_t last_descriptor_check_ns = last_active_ns;
    for (uint64_t period_ns = MAX_PERIOD_NS;;) {
        uint64_t now_ns = os_now_ns();
        bool is_shrinking = false;
        if (processors_are_started()) {
            machine_enter(machine);
            period_ns =
                inspect_processors(now_ns) ? MIN_PERIOD_NS : min_size(2 * period_ns, MAX_PERIOD_NS);
            is_shrinking = shrink_step(now_ns);
            if (now_ns - last_descriptor_check_ns >= IDLE_PERIOD_NS) {
                last_descriptor_check_ns = now_ns;
                netpoll_check_closed(machine);
            }
            machine_leave(machine);
        }
        last_active_ns = idle_has_all_processors() ? last_active_ns : now_ns;
        if (is_shrinking || now_ns - last_active_ns < IDLE_THRESHOLD_NS) {
            os_sleep(period_ns);
        } else {
            deadlock_check();
            idle_wait_for_activity(IDLE_PERIOD_NS);
        }
    }
    __builtin_unreachable();
}

void sysmon_start(void) {
    options_load();
    if (!AO_compare_and_swap_full(&is_started, false, true))
        return;
    option_freeze(&option_sysmon, "it can be set only before the first goroutine or timer");
    if (option_get(&option_sysmon) && !os_start_thread_with_retry(run_sysmon))
        fatal("pthread_create fails for the scheduler's monitor; raise the limit on threads");
}

void sysmon_reset_after_fork(void) {
    is_started = false;
}
