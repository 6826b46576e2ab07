/* Preemption never moves a goroutine to another thread: C code may hold a lock of libc's, or the
 * address of a thread-local. Its thread loses the processor instead.
 *
 * A goroutine that exceeds its time slice is signalled, and the handler hands the processor off and
 * waits for another. The signal comes from a timer on the thread's CPU clock. The kernel raises
 * that only on the return to user mode, so it never interrupts a system call.
 *
 * sysmon retakes the processor of a goroutine that blocks. The worker may wake at any moment, and
 * machine_enter has no barrier, so sysmon supplies the barrier for both:
 *
 *   the worker:  sets `held_ranks`, then reads `processor`;
 *   sysmon:      sets PROCESSOR_RETAKE_PENDING in `processor`, calls membarrier, then reads
 *                `held_ranks`.
 *
 * If the worker read the unmarked value, sysmon sees it inside and backs off, or else it has left
 * again. If it reads the mark, each side tries one compare-and-swap on it, the worker to clear it
 * and sysmon to take the processor. Only sysmon sets the mark, so there is one winner.
 *
 * A worker whose processor was retaken continues without one. Its timer is armed, so that once it
 * uses a core again it is signalled, and queues for a processor. */
#include "runtime/sched/monitor/preempt.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/process_barrier.h"
#include "base/procfs.h"
#include "gc/threads/critical_section.h"
#include "gc/threads/signals/stop_handler.h"
#include "gc/threads/stop_the_world.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/worker_request.h"

/* Older glibc has no name for it. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* The signal may be masked, or delayed by a sanitizer. */
constexpr uint64_t SIGNAL_TIMEOUT_NS = 10 * TIME_SLICE_NS;

void preempt_arm_timer(const struct machine *machine) {
    struct itimerspec expiry = {.it_value.tv_nsec = 20 * MICROSECOND};
    OS_SYSCALL(SYS_timer_settime, machine->timer, 0, &expiry, nullptr);
}

void preempt_create_timer(struct machine *machine) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = STOP_SIGNAL,
                             .sigev_value.sival_ptr = machine,
                             .sigev_notify_thread_id = machine->id};
    if (OS_SYSCALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &machine->timer) != 0)
        machine->timer = -1;
}

static bool is_in_pause(void) {
    return AO_int_load(&world_lock.state) != LOCK_FREE;
}

/* The world lock's holder may be this thread, with every other waiting for it. */
static void yield_processor(struct machine *machine) {
    struct processor *processor = machine_get_processor(machine);
    if (!machine->current || machine->current->reason == WAIT_BLOCKING ||
        (processor && AO_load(&machine->preempt_switch_count) != processor->switch_count))
        return;
    if (is_in_pause() || AO_int_load(&runtime_gate) != GATE_OPEN ||
        machine->thread->is_collecting || !idle_wait_preempted(machine))
        preempt_arm_timer(machine);
}

static bool handle_signal(const siginfo_t *information) {
    struct machine *machine = machine_find_self();
    if (!machine || !machine_is_worker(machine))
        return false;
    bool is_timer = information->si_code == SI_TIMER && information->si_ptr == machine;
    if (!is_timer && !machine->has_deferred_preemption)
        return false;
    machine->has_deferred_preemption = true;
    if (!critical_section_defer_signal()) {
        machine->has_deferred_preemption = false;
        if (!machine->is_preempted) {
            machine->is_preempted = true;
            yield_processor(machine_enter(machine));
            machine->is_preempted = false;
            machine_leave(machine);
        }
    }
    return is_timer || information->si_code == SI_TKILL;
}

/* For an OS that refuses membarrier. The thread that ran on each core has been descheduled for this
 * one, and a context switch is a barrier. */
static bool run_on_every_core(void) {
    enum { CPU_SET_COUNT = 8 };
    cpu_set_t saved[CPU_SET_COUNT];
    cpu_set_t usable[CPU_SET_COUNT];
    size_t size = sizeof saved;
    memset(usable, 0xff, size);
    if (sched_getaffinity(0, size, saved) != 0 || sched_setaffinity(0, size, usable) != 0 ||
        sched_getaffinity(0, size, usable) != 0)
        return false;
    for (size_t core = 0; core < (size_t)CPU_SET_COUNT * CPU_SETSIZE; core++) {
        if (!CPU_ISSET_S(core, size, usable))
            continue;
        cpu_set_t single[CPU_SET_COUNT] = {};
        CPU_SET_S(core, size, single);
        /* This fails only if the core has just been taken from the process. */
        sched_setaffinity(0, size, single);
    }
    sched_setaffinity(0, size, saved);
    return true;
}

void preempt_barrier(void) {
    if (!process_barrier() && !run_on_every_core())
        fatal("the scheduler needs membarrier or sched_setaffinity, and the OS refuses both");
}

/* Registering takes milliseconds once there is a second thread, so then it is left to sysmon. */
void preempt_init(void) {
    process_barrier_init();
    stop_handler_set_preemption_hook(handle_signal);
}

static bool retake_processor(struct processor *processor, struct machine *machine) {
    AO_t marked = (AO_t)processor | PROCESSOR_RETAKE_PENDING;
    if (!AO_compare_and_swap_full(&machine->processor, (AO_t)processor, marked))
        return false;
    preempt_barrier();
    /* On its system stack a worker may be spinning, and must be the one to stop. The acquire
     * pairs with machine_try_leave. */
    bool is_inside =
        AO_int_load_acquire(&machine->locks->held_ranks) & 1U << RANK_RUNTIME ||
        AO_load_acquire(&processor->switch_count) != processor->observation.switch_count ||
        !AO_ptr_load(&machine->current);
    if (!AO_compare_and_swap_full(&machine->processor, marked, is_inside ? (AO_t)processor : 0) ||
        is_inside)
        return false;
    preempt_arm_timer(machine);
    idle_hand_off_retaken(processor);
    return true;
}

static bool is_contended(const struct processor *processor, uint64_t now_ns) {
    return !AO_load(&idle.processor_count) &&
           (!run_queue_is_empty(&processor->queue) || !global_queue_is_empty() ||
            AO_ptr_load(&idle.preempted) || processors_get_earliest_timer() <= now_ns ||
            (!AO_ptr_load(&idle.poller) && poller_has_events()));
}

static bool is_blocked(const struct machine *machine) {
    if (machine->thread->is_collecting)
        return true;
    if (is_in_pause())
        return false;
    char state = procfs_get_thread_state(machine->id);
    return state ? state != 'R' : AO_int_load(&machine->thread->state) == THREAD_BLOCKED;
}

bool preempt_inspect(struct processor *processor, uint64_t now_ns) {
    struct observation *observation = &processor->observation;
    struct machine *machine = AO_ptr_load(&processor->machine);
    size_t switch_count = AO_load(&processor->switch_count);
    if (!machine)
        return false;
    processor->needs_checks = true;
    if (switch_count != observation->switch_count) {
        *observation = (struct observation){switch_count, now_ns, now_ns, 0};
        return false;
    }
    bool is_needed = is_contended(processor, now_ns);
    if (is_needed || now_ns - observation->state_checked_ns >= TIME_SLICE_NS) {
        observation->state_checked_ns = now_ns;
        if (is_blocked(machine))
            return retake_processor(processor, machine);
    }
    if (!is_needed || now_ns - observation->first_seen_ns < TIME_SLICE_NS) {
        observation->signalled_ns = 0;
        return false;
    }
    if (!AO_ptr_load(&idle.workers)) {
        worker_request_post();
        if (!AO_ptr_load(&idle.preempted) && !worker_request_has_failed())
            return false;
    }
    if (!observation->signalled_ns) {
        observation->signalled_ns = now_ns;
        AO_store_full(&machine->preempt_switch_count, switch_count);
        preempt_arm_timer(machine);
    }
    return now_ns - observation->signalled_ns >= SIGNAL_TIMEOUT_NS && !is_in_pause() &&
           retake_processor(processor, machine);
}
