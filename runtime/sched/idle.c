/* Invariant: while a processor is idle, no goroutine that it could run is left waiting.
 *
 * A worker that has a processor and searches for work is spinning. A producer of work wakes a
 * spinner, unless there is one. Each side has a full barrier between its two steps:
 *
 *   the producer:  publishes the work, then reads `processor_count` and `spinning_count`;
 *   the worker:    makes its processor idle or stops spinning, then rechecks all the queues.
 *
 * So the producer sees that it must wake a worker, or the worker sees the work. A producer with no
 * worker to wake posts a request for one, and a new worker begins with the same recheck.
 *
 * A producer that has a processor omits its barrier. It will run the work itself, so a missed
 * wake-up costs only parallelism, and only until the runnext monitor's or sysmon's next check.
 *
 * Sleeping workers share three roles, each of which counts as work while it is unassigned. The
 * timer waiter wakes for the earliest timer. The poller sleeps in epoll. The runnext monitor wakes
 * every MONITOR_INTERVAL_NS while other processors keep switching, and rechecks. While there is
 * one, a store to `next` wakes no worker: two goroutines that alternate then stay on one core and
 * make no system call.
 *
 * A preempted worker waits in a separate queue, and gets any processor that is released. So that
 * queue is empty while a processor is idle, and resuming never depends on creating a thread. */
#include "runtime/sched/idle.h"

#include "base/event_count.h"
#include "runtime/sched/monitor/goroutine_trace.h"
#include "runtime/sched/worker_request.h"

constexpr uint64_t MONITOR_INTERVAL_NS = 100 * MICROSECOND;

struct idle_state idle CACHE_ALIGNED;

/* Under the lock. Any thread may read the deadline. */
static struct {
    volatile unsigned lock;
    struct processor *processors;
    struct machine *last_preempted;
    struct machine *timer_waiter;
    AO_t timer_waiter_deadline_ns;
} lists CACHE_ALIGNED;

/* Notified, under the lock, when the first processor stops being idle. */
static struct event_count activity CACHE_ALIGNED;

static void push_processor(struct processor *processor) {
    AO_ptr_store(&processor->machine, nullptr);
    processor->next_idle = lists.processors;
    lists.processors = processor;
    AO_fetch_and_add1_full(&idle.processor_count);
}

static struct processor *pop_processor(void) {
    struct processor *processor = lists.processors;
    lists.processors = processor->next_idle;
    if (AO_fetch_and_sub1_full(&idle.processor_count) == processor_count)
        event_count_notify(&activity, 1);
    return processor;
}

void idle_wait_for_activity(uint64_t timeout_ns) {
    unsigned observed_value = event_count_read(&activity);
    if (idle_has_all_processors())
        event_count_wait(&activity, observed_value, timeout_ns);
}

void idle_init(void) {
    idle = (struct idle_state){};
    lists = (typeof(lists)){.timer_waiter_deadline_ns = OS_NO_TIMEOUT};
    for (unsigned i = processor_count; i--;)
        push_processor(&processors[i]);
}

static void assign_processor(struct processor *processor, struct machine *machine,
                             bool was_preempted) {
    AO_ptr_store(&processor->machine, machine);
    AO_store(&processor->switch_count, processor->switch_count + 1);
    AO_store(&processor->owned_since_ns, os_now_ns());
    processor->went_to_preempted = was_preempted;
    machine->next_processor = processor;
}

static void adopt_next_processor(struct machine *machine) {
    AO_store(&machine->processor, (AO_t)machine->next_processor);
    machine->next_processor = nullptr;
}

void idle_wait_for_processor(struct machine *machine) {
    machine_wait(machine, OS_NO_TIMEOUT);
    adopt_next_processor(machine);
}

/* The poller keeps its role until it has left epoll: a second one could consume its interrupt. */
static void unlist_worker(struct machine *machine) {
    struct machine **link = &idle.workers;
    while (*link != machine)
        link = &(*link)->next_waiting;
    AO_ptr_store(link, machine->next_waiting);
    if (idle.runnext_monitor == machine)
        AO_ptr_store(&idle.runnext_monitor, nullptr);
    if (lists.timer_waiter == machine) {
        lists.timer_waiter = nullptr;
        AO_store(&lists.timer_waiter_deadline_ns, OS_NO_TIMEOUT);
    }
}

/* These two release the lock. */
static void transfer_to_idle_worker(struct processor *processor, bool for_spinning) {
    struct machine *machine = idle.workers;
    if (machine == idle.poller && machine->next_waiting)
        machine = machine->next_waiting;
    bool is_polling = machine == idle.poller;
    unlist_worker(machine);
    assign_processor(processor, machine, false);
    machine->next_processor_is_for_spinning = for_spinning;
    spin_unlock(&lists.lock);
    machine_wake(machine);
    if (is_polling)
        poller_interrupt();
}

static void transfer_to_preempted(struct processor *processor) {
    struct machine *machine = idle.preempted;
    AO_ptr_store(&idle.preempted, machine->next_waiting);
    assign_processor(processor, machine, true);
    spin_unlock(&lists.lock);
    machine_wake(machine);
}

/* A producer may have relied on the spinning_count that is decremented here. But then no processor
 * was idle or no worker asleep, and the next to become so takes the lock later, and rechecks. */
void idle_wake_spinner(void) {
    if ((!AO_ptr_load(&idle.workers) && worker_request_is_pending()) ||
        !AO_compare_and_swap_full(&idle.spinning_count, 0, 1))
        return;
    spin_lock(&lists.lock);
    if (lists.processors && idle.workers) {
        transfer_to_idle_worker(pop_processor(), true);
        return;
    }
    bool needs_thread = lists.processors;
    AO_fetch_and_sub1_full(&idle.spinning_count);
    spin_unlock(&lists.lock);
    if (needs_thread)
        worker_request_post();
}

static bool has_queued_work(bool counting_next) {
    FOR_EACH_PROCESSOR(processor) {
        if (!run_queue_ring_is_empty(&processor->queue) ||
            (AO_ptr_load(&processor->queue.next) &&
             (counting_next || !AO_ptr_load(&processor->machine))))
            return true;
    }
    return !global_queue_is_empty();
}

static bool has_unassigned_role(void) {
    return processors_get_earliest_timer() < AO_load(&lists.timer_waiter_deadline_ns) ||
           (poller_has_waiters() && !AO_ptr_load(&idle.poller));
}

static void wake_if_needed(void) {
    if (!idle_needs_spinner())
        return;
    bool is_monitored = AO_ptr_load(&idle.runnext_monitor);
    if (has_queued_work(!is_monitored) || (!is_monitored && has_unassigned_role()))
        idle_wake_spinner();
}

void idle_recheck(void) {
    AO_nop_full();
    wake_if_needed();
}

bool idle_begin_spinning(struct machine *machine) {
    if (!machine->is_spinning &&
        2 * AO_load(&idle.spinning_count) < processor_count - AO_load(&idle.processor_count)) {
        AO_fetch_and_add1_full(&idle.spinning_count);
        machine->is_spinning = true;
    }
    return machine->is_spinning;
}

static void end_spinning(struct machine *machine) {
    if (machine->is_spinning)
        AO_fetch_and_sub1_full(&idle.spinning_count);
    machine->is_spinning = false;
}

void idle_end_spinning(struct machine *machine) {
    end_spinning(machine);
    wake_if_needed();
}

static void release_processor(struct processor *processor) {
    spin_lock(&lists.lock);
    if (idle.preempted) {
        transfer_to_preempted(processor);
    } else {
        push_processor(processor);
        spin_unlock(&lists.lock);
    }
}

static struct processor *detach_processor(struct machine *machine) {
    struct processor *processor = machine_get_processor(machine);
    /* A swap, since sysmon may be marking it. That then fails, as the worker is inside. */
    (void)AO_swap_full(&machine->processor, 0);
    return processor;
}

void idle_release(struct machine *machine) {
    struct processor *processor = detach_processor(machine);
    if (processor)
        release_processor(processor);
    end_spinning(machine);
}

void idle_hand_off(struct machine *machine) {
    idle_release(machine);
    idle_recheck();
}

void idle_hand_off_retaken(struct processor *processor) {
    release_processor(processor);
    idle_recheck();
}

static bool try_acquire_locked(struct machine *machine) {
    if (!lists.processors)
        return false;
    assign_processor(pop_processor(), machine, false);
    adopt_next_processor(machine);
    return true;
}

bool idle_try_acquire(struct machine *machine) {
    spin_lock(&lists.lock);
    bool acquired = try_acquire_locked(machine);
    spin_unlock(&lists.lock);
    return acquired;
}

void idle_transfer_processor(struct machine *machine, struct machine *pinned_machine) {
    struct processor *processor = detach_processor(machine);
    spin_lock(&lists.lock);
    assign_processor(processor, pinned_machine, false);
    spin_unlock(&lists.lock);
    machine_wake(pinned_machine);
}

static void append_preempted(struct machine *machine) {
    machine->next_waiting = nullptr;
    AO_ptr_store(idle.preempted ? &lists.last_preempted->next_waiting : &idle.preempted, machine);
    lists.last_preempted = machine;
}

void idle_resume_pinned(struct machine *pinned_machine) {
    spin_lock(&lists.lock);
    append_preempted(pinned_machine);
    if (lists.processors)
        transfer_to_preempted(pop_processor());
    else
        spin_unlock(&lists.lock);
}

/* The holder of the lock owns the idle processors. */
void idle_flush_queues(void) {
    spin_lock(&lists.lock);
    for (struct processor *processor = lists.processors; processor;
         processor = processor->next_idle)
        run_queue_flush(&processor->queue);
    spin_unlock(&lists.lock);
}

/* A machine from idle_resume_pinned stays queued: its goroutine is parked. */
void idle_resume_preempted(void) {
    spin_lock(&lists.lock);
    struct machine *machine = idle.preempted;
    AO_ptr_store(&idle.preempted, nullptr);
    for (struct machine *next; machine; machine = next) {
        next = machine->next_waiting;
        if (machine->is_preempted)
            machine_wake(machine);
        else
            append_preempted(machine);
    }
    spin_unlock(&lists.lock);
}

struct roles {
    bool polls, monitors_runnext;
    uint64_t deadline_ns;
};

/* The barrier pairs with producers that saw this worker in a role that it has just given up. */
static struct roles list_worker(struct machine *machine, bool may_monitor) {
    struct roles roles = {.deadline_ns = OS_NO_TIMEOUT};
    spin_lock(&lists.lock);
    machine->next_waiting = idle.workers;
    AO_ptr_store(&idle.workers, machine);
    AO_nop_full();
    if (lists.processors) {
        roles.polls = !idle.poller && poller_has_waiters();
        if (roles.polls)
            AO_ptr_store(&idle.poller, machine);
        uint64_t earliest = processors_get_earliest_timer();
        if (earliest < lists.timer_waiter_deadline_ns) {
            lists.timer_waiter = machine;
            AO_store(&lists.timer_waiter_deadline_ns, roles.deadline_ns = earliest);
        }
        roles.monitors_runnext = !idle.runnext_monitor && idle.processor_count < processor_count &&
                                 (may_monitor || has_queued_work(true));
        if (roles.monitors_runnext) {
            AO_ptr_store(&idle.runnext_monitor, machine);
            roles.deadline_ns = min_size(roles.deadline_ns, os_now_ns() + MONITOR_INTERVAL_NS);
        }
    }
    spin_unlock(&lists.lock);
    return roles;
}

/* Returns whether the worker has a processor now. */
static bool stop_sleeping(struct machine *machine, bool was_woken, bool needs_processor) {
    spin_lock(&lists.lock);
    if (idle.poller == machine)
        AO_ptr_store(&idle.poller, nullptr);
    bool has_next_processor = machine->next_processor;
    if (!has_next_processor) {
        unlist_worker(machine);
        machine->is_spinning = needs_processor && try_acquire_locked(machine);
        if (machine->is_spinning)
            AO_fetch_and_add1_full(&idle.spinning_count);
    }
    spin_unlock(&lists.lock);
    if (!has_next_processor)
        return machine->is_spinning;
    if (!was_woken)
        machine_wait(machine, OS_NO_TIMEOUT);
    machine->is_spinning = machine->next_processor_is_for_spinning;
    adopt_next_processor(machine);
    return true;
}

bool idle_sleep(struct machine *machine, bool may_monitor, struct poller_events *events) {
    struct roles roles = list_worker(machine, may_monitor);
    events->count = 0;
    if (idle_needs_spinner() && has_queued_work(false))
        return stop_sleeping(machine, false, true);
    bool was_woken = roles.polls ? machine_wait_in(machine, roles.deadline_ns, poller_sleep, events)
                                 : machine_wait(machine, roles.deadline_ns);
    bool has_work = was_woken || events->count || processors_get_earliest_timer() <= os_now_ns() ||
                    (roles.monitors_runnext && processors_find_stalled(nullptr));
    return stop_sleeping(machine, was_woken, has_work);
}

/* While both wait, time slices alternate between a preempted worker and the run queues. At the
 * thread limit only a pinned goroutine can run, and the thread spawner needs those in the global
 * queue. */
bool idle_wait_preempted(struct machine *machine) {
    struct processor *processor = machine_get_processor(machine);
    if (processor && !AO_ptr_load(&idle.workers) && worker_request_has_failed())
        run_queue_flush(&processor->queue);
    spin_lock(&lists.lock);
    if (processor ? lists.processors != nullptr : try_acquire_locked(machine)) {
        spin_unlock(&lists.lock);
        return true;
    }
    if (processor && !idle.preempted && !idle.workers) {
        spin_unlock(&lists.lock);
        return false;
    }
    bool to_idle_worker =
        processor && idle.workers && (!idle.preempted || processor->went_to_preempted);
    append_preempted(machine);
    if (!processor)
        spin_unlock(&lists.lock);
    else if (to_idle_worker)
        transfer_to_idle_worker(detach_processor(machine), false);
    else
        transfer_to_preempted(detach_processor(machine));
    goroutine_trace_preempt();
    idle_wait_for_processor(machine);
    goroutine_trace_run(machine->current);
    return machine_get_processor(machine);
}
