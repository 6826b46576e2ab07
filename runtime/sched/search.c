#include "runtime/sched/search.h"

#include "runtime/sched/idle.h"
#include "runtime/sched/netpoll/netpoll.h"

/* Stolen work that ends sooner than STEAL_THRESHOLD_NS, plus MIGRATION_COST_NS for each goroutine,
 * has cost both processors more in cache misses than it saved. The thief then backs off
 * exponentially before it steals again, so that goroutines that keep waking each other stay on one
 * core and small tasks accumulate into a batch. */
constexpr uint64_t STEAL_THRESHOLD_NS = 10 * MICROSECOND;
constexpr uint64_t MIGRATION_COST_NS = MICROSECOND / 2;
constexpr uint64_t MAX_STEAL_DELAY_NS = 50 * MICROSECOND;

/* A prime, so that no periodic pattern of switches stays in phase with it. */
constexpr unsigned SWITCHES_PER_CHECK = 61;

static void run_all_timers(struct machine *machine) {
    if (processors_get_earliest_timer() == OS_NO_TIMEOUT)
        return;
    uint64_t now_ns = os_now_ns();
    FOR_EACH_PROCESSOR(processor) {
        timer_heap_run(machine, &processor->timers, now_ns);
    }
}

static void poll_descriptors(struct machine *machine) {
    if (poller_has_waiters() && !AO_ptr_load(&idle.poller))
        netpoll_poll(machine);
}

void search_poll_events(struct machine *machine) {
    run_all_timers(machine);
    poll_descriptors(machine);
}

/* What a processor must do periodically even if its queue is never empty. */
static void run_periodic_checks(struct machine *machine, struct processor *processor) {
    struct run_queue *queue = &processor->queue;
    processor->switches_until_checks = SWITCHES_PER_CHECK;
    if (processor->needs_checks) {
        processor->needs_checks = false;
        search_poll_events(machine);
    } else if (AO_load(&processor->timers.earliest_ns) != OS_NO_TIMEOUT) {
        timer_heap_run(machine, &processor->timers, os_now_ns());
    }
    if (!run_queue_is_empty(queue))
        run_queue_take_global(queue, 1, 1);
    /* Otherwise two goroutines that wake each other would starve the ring. */
    struct goroutine *next = run_queue_ring_is_empty(queue) ? nullptr : run_queue_take_next(queue);
    if (next)
        run_queue_push(queue, next);
}

static bool steal_work(struct machine *machine, struct processor *processor) {
    unsigned first = machine_next_random(machine, processor_count);
    for (unsigned i = 0; i < processor_count; i++) {
        struct processor *victim = &processors[(first + i) % processor_count];
        if (victim != processor && run_queue_steal(&processor->queue, &victim->queue))
            return true;
    }
    struct processor *victim = processors_find_stalled(processor);
    struct goroutine *next = victim ? AO_ptr_load_acquire(&victim->queue.next) : nullptr;
    return next && run_queue_steal_next(&processor->queue, &victim->queue, next);
}

/* Polls every source of work once. Only a spinning worker may steal. */
static bool find_work(struct machine *machine, struct processor *processor, bool may_steal) {
    struct run_queue *queue = &processor->queue;
    run_queue_take_global(queue, RUN_QUEUE_CAPACITY / 2, processor_count);
    if (run_queue_is_empty(queue))
        run_all_timers(machine);
    if (run_queue_is_empty(queue))
        poll_descriptors(machine);
    if (!run_queue_is_empty(queue))
        return true;
    if (!idle_begin_spinning(machine) || !may_steal || !steal_work(machine, processor))
        return false;
    machine->steal_break_even_ns =
        os_now_ns() + STEAL_THRESHOLD_NS + run_queue_get_length(queue) * MIGRATION_COST_NS;
    return true;
}

/* Returns whether the last steal was unprofitable. */
static bool update_steal_delay(struct machine *machine) {
    if (!machine->steal_break_even_ns)
        return false;
    bool was_unprofitable = os_now_ns() < machine->steal_break_even_ns;
    machine->steal_break_even_ns = 0;
    machine->steal_delay_ns =
        was_unprofitable
            ? min_size(2 * machine->steal_delay_ns + PROCESSOR_POLL_INTERVAL_NS, MAX_STEAL_DELAY_NS)
            : 0;
    return was_unprofitable;
}

/* The worker counts as spinning meanwhile, so no other is woken to steal instead. */
static void delay_stealing(struct machine *machine) {
    if (machine->steal_delay_ns < MAX_STEAL_DELAY_NS)
        global_queue_spin_wait(machine->steal_delay_ns);
    else
        machine_wait(machine, os_now_ns() + machine->steal_delay_ns);
}

/* Returns false if the worker should release its processor. */
static bool refill_queue(struct machine *machine, struct processor *processor) {
    if (update_steal_delay(machine)) {
        if (find_work(machine, processor, false))
            return true;
        if (machine->is_spinning)
            delay_stealing(machine);
    }
    if (find_work(machine, processor, true))
        return true;
    if (!machine->is_spinning || !spin_is_profitable(&machine->spin_history))
        return false;
    bool found = false;
    for (uint64_t deadline_ns = os_now_ns() + SPIN_TIMEOUT_NS;
         !found && os_now_ns() < deadline_ns;) {
        if (AO_ptr_load(&idle.preempted) || lock_has_deferred_signal())
            return false;
        global_queue_spin_wait(PROCESSOR_POLL_INTERVAL_NS);
        found = find_work(machine, processor, true);
    }
    spin_record_result(&machine->spin_history, found);
    return found;
}

static bool should_yield_processor(struct processor *processor) {
    return AO_ptr_load(&idle.preempted) &&
           os_now_ns() - AO_load(&processor->owned_since_ns) >= TIME_SLICE_NS;
}

/* Returns with a processor. A worker monitors `next` slots only while goroutines keep switching. */
static void wait_for_work(struct machine *machine) {
    for (bool may_monitor = true, has_processor = false; !has_processor;) {
        size_t switch_count = processors_sum_switch_counts();
        struct poller_events events;
        has_processor = idle_sleep(machine, may_monitor, &events);
        netpoll_deliver(machine, &events);
        may_monitor = processors_sum_switch_counts() != switch_count;
    }
}

struct goroutine *search_goroutine(struct machine *machine) {
    for (;;) {
        machine_poll_safepoint(machine);
        struct processor *processor = machine_get_processor(machine);
        if (processor && !should_yield_processor(processor)) {
            run_periodic_checks(machine, processor);
            if (!run_queue_is_empty(&processor->queue) || refill_queue(machine, processor)) {
                struct goroutine *goroutine = run_queue_pop(&processor->queue);
                if (!goroutine)
                    continue;
                AO_store(&processor->switch_count, processor->switch_count + 1);
                idle_end_spinning(machine);
                return goroutine;
            }
        }
        idle_release(machine);
        wait_for_work(machine);
    }
}
