/* The scheduler across a fork. As with threads, only the caller exists in the child: every other
 * goroutine is abandoned, and its waiters are removed from the program's channels and locks.
 *
 * The child must find those objects and the timer heaps consistent, so no other thread is inside
 * the runtime during the fork. machine_enter has no barrier, so the forking thread supplies it:
 *
 *   machine_enter:       sets `held_ranks`, then reads `runtime_gate`;
 *   the forking thread:  closes `runtime_gate`, calls membarrier, then reads each `held_ranks`.
 *
 * So a thread sees the closed gate and waits outside, or the forking thread waits until it has
 * left. A preempted worker may hold a lock that libc's fork takes, and no thread could give it a
 * processor. So those workers continue without one, and none is preempted while the gate is closed.
 *
 * The child's first entry to the runtime restarts the scheduler's threads, so a child that only
 * calls exec starts none. */
#include <limits.h>

#include "runtime/sched/monitor/preempt.h"
#include "runtime/sched/monitor/sysmon.h"
#include "runtime/sched/netpoll/netpoll.h"
#include "runtime/sched/startup.h"
#include "runtime/sched/thread_spawner.h"
#include "runtime/sched/wait.h"
#include "runtime/sched/worker_request.h"

/* The forking thread's. */
static THREAD_LOCAL struct {
    bool has_closed_gate;
    unsigned previous_gate;
    uint64_t signal_mask;
    pid_t interrupted_process; /* in which a signal handler last forked with the gate open, or 0 */
} fork_state;

static bool has_other_machines(void) {
    FOR_EACH_MACHINE(machine) {
        if (machine != machine_find_self() && AO_int_load(&machine->kind) != MACHINE_FREE)
            return true;
    }
    return false;
}

static void close_gate(void) {
    fork_state.signal_mask = startup_lock();
    fork_state.previous_gate = AO_swap_full(&runtime_gate, GATE_CLOSED);
    if (!has_other_machines())
        return;
    preempt_barrier();
    FOR_EACH_MACHINE(machine) {
        for (unsigned attempt_count = 0;
             machine != machine_find_self() && machine_is_inside(machine);)
            spin_back_off(&attempt_count);
    }
    lock_enter_rank(RANK_RUNTIME);
    idle_resume_preempted();
    lock_leave_rank(RANK_RUNTIME);
}

static void set_gate(unsigned state) {
    AO_int_store_release(&runtime_gate, state);
    os_futex_wake(&runtime_gate, INT_MAX);
}

/* Every waiter in a queue is abandoned, since the forking thread does not wait. */
static void abandon_wait(struct goroutine *goroutine) {
    enum wait_reason reason = goroutine->reason;
    if (goroutine->has_wait_record)
        goroutine->wait_record->abandon(goroutine->wait_record->object, reason != WAIT_NONE);
    else if (reason == WAIT_SEND || reason == WAIT_RECEIVE)
        *goroutine->channel_queue = (struct dusk_waiters){};
}

/* The stack is not reused: the caller may have pointers to variables on it. */
static void abandon_goroutine(struct goroutine *goroutine, void *survivor) {
    if (goroutine == survivor || !goroutine_is_live(goroutine))
        return;
    abandon_wait(goroutine);
    goroutine->status = GOROUTINE_ABANDONED;
}

static void reset_scheduler(struct machine *self) {
    FOR_EACH_PROCESSOR(processor) {
        processor->queue.next = nullptr;
        processor->queue.head = processor->queue.tail;
        timer_heap_reset_after_fork(&processor->timers);
    }
    global_queue_reset();
    idle_init();
    netpoll_reset_after_fork();
    thread_spawner_reset_after_fork();
    if (self && machine_is_worker(self)) {
        self->processor = 0;
        preempt_create_timer(self);
    }
}

static void reset_child(void) {
    struct machine *self = machine_find_self();
    FOR_EACH_MACHINE(machine) {
        if (machine != self && machine->kind == MACHINE_EXTERNAL)
            abandon_wait(&machine->thread_goroutine);
    }
    goroutine_for_each(abandon_goroutine, self ? self->current : nullptr);
    machines_reset_after_fork();
    sysmon_reset_after_fork();
    if (processors_are_started())
        reset_scheduler(self);
}

/* A worker that forked has no processor, so it must queue for one if it keeps running. */
static void restart_scheduler(void) {
    uint64_t signal_mask = startup_lock();
    if (runtime_gate == GATE_NEEDS_RESTART) {
        FOR_EACH_MACHINE(machine) {
            if (machine_is_worker(machine))
                preempt_arm_timer(machine);
        }
        thread_spawner_start();
        sysmon_start();
        set_gate(GATE_OPEN);
        if (processors_get_earliest_timer() != OS_NO_TIMEOUT)
            worker_request_post();
    }
    startup_unlock(signal_mask);
}

/* A signal handler that interrupted dusk holds a lock that the other threads may need to leave the
 * runtime, so it cannot wait for them. Nor can its child, which repeats FORK_PREPARE later. */
static void handle_fork(enum fork_step step) {
    if (step == FORK_PREPARE) {
        bool is_interrupted_child =
            fork_state.interrupted_process && fork_state.interrupted_process != getpid();
        fork_state.interrupted_process = thread_locks.held_ranks ? getpid() : 0;
        fork_state.has_closed_gate = !thread_locks.held_ranks && !is_interrupted_child;
        if (fork_state.has_closed_gate)
            close_gate();
    } else if (fork_state.has_closed_gate) {
        unsigned state = fork_state.previous_gate;
        if (step == FORK_CHILD && state != GATE_INCONSISTENT) {
            reset_child();
            state = processors_are_started() ? GATE_NEEDS_RESTART : GATE_OPEN;
        }
        set_gate(state);
        startup_unlock(fork_state.signal_mask);
    } else if (step == FORK_CHILD) {
        if (processors_are_started() || has_other_machines())
            set_gate(GATE_INCONSISTENT);
        machines_reset_after_fork();
    }
}

EARLY_CONSTRUCTOR static void register_fork_handler(void) {
    static const struct gate_hooks hooks = {restart_scheduler};
    gate_hooks = &hooks;
    fork_set_handler(FORK_RUNTIME, handle_fork);
}
