#include "gc/cycle.h"

#include "gc/barrier/card_table.h"
#include "gc/barrier/dirty_pages.h"
#include "gc/barrier/satb_buffer.h"
#include "gc/card_timeout.h"
#include "gc/client/client.h"
#include "gc/cycle_hook.h"
#include "gc/debug/check.h"
#include "gc/debug/verify.h"
#include "gc/heap/mutator_phase.h"
#include "gc/heap/sweep.h"
#include "gc/incremental.h"
#include "gc/mark/mark.h"
#include "gc/pacer/external_memory.h"
#include "gc/pacer/trigger.h"
#include "gc/policy.h"
#include "gc/roots/pending_stores.h"
#include "gc/statistics.h"
#include "gc/threads/pause.h"
#include "gc/threads/stop_the_world.h"
#include "gc/weak/ephemeron.h"
#include "gc/weak/finalizer_backlog.h"
#include "gc/weak/finalizer_thread.h"
#include "gc/weak/weak.h"
#include "gc/workers.h"

/* Mark termination marks for at most this long, and then resumes the world. */
static constexpr uint64_t TERMINATION_BUDGET_NS = 20 * MICROSECOND;

/* Less marking or sweeping than this is complete before a worker has woken. */
static constexpr size_t WORKER_WORK_THRESHOLD = 16000;
static constexpr size_t WORKER_GARBAGE_THRESHOLD_BYTES = 8 * MIB;

/* Written under the world lock, except is_full_requested. The AO_t fields are read without it. */
static struct gc_cycle {
    AO_t count;             /* of the cycles that have begun */
    AO_t last_full_number;  /* of the last full cycle that has ended */
    AO_t last_full_ns;      /* when it ended */
    AO_t is_full_requested; /* any thread sets it, and the next cycle is then full and forced */

    struct cycle_record record; /* of the cycle that is marking, or else of the last */
    size_t reachable_bytes;     /* marked before any object was resurrected for a finalizer */
} cycle;

void cycle_init(void) {
    AO_store(&cycle.last_full_ns, os_now_ns());
}

uint64_t cycle_get_count(void) {
    return AO_load_acquire(&cycle.count);
}

uint64_t cycle_get_last_full_ns(void) {
    return AO_load(&cycle.last_full_ns);
}

/* Transitions. The world is stopped. */

/* Objects that are reachable now survive the cycle, and so do those allocated from now on. */
static void take_snapshot(void) {
    trigger_record_snapshot();
    mutators_take_snapshot();
}

static void begin_marking(bool is_forced) {
    if (phase.verify)
        check_stopped_heap();
    is_forced |= AO_swap_full(&cycle.is_full_requested, false);
    bool should_mark_cards = trigger_begin_cycle(!is_forced);
    cycle.record = (struct cycle_record){.number = cycle.count + 1,
                                         .is_forced = is_forced,
                                         .mode = policy_choose_marking_mode(),
                                         .plan = *trigger_get_plan(),
                                         .start_heap_bytes = trigger_get_heap_bytes()};
    AO_store_release(&cycle.count, cycle.count + 1);

    phase.is_minor = cycle.record.plan.is_minor;
    phase.white = MARK_YOUNG | (phase.is_minor ? 0 : phase.old);
    phase.old ^= phase.is_minor ? 0 : MARK_OLD_A ^ MARK_OLD_B;
    phase.card_marking_enabled = should_mark_cards && card_table_allocate();
    gc_span_get_bounds(&phase.first_page, &phase.end_page);
    phase_set_state(marking_mode_is_incremental(cycle.record.mode) ? GC_STATE_INCREMENTAL_MARK
                                                                   : GC_STATE_SNAPSHOT_MARK);

    /* Workers may take queued work at once, so the allocation buffers are prepared first. */
    card_table_swap(phase.card_marking_enabled);
    if (phase_is_incremental()) {
        mutators_begin_incremental();
        incremental_begin(cycle.record.mode == MARKING_TRACKED);
    } else {
        take_snapshot();
    }
    card_table_queue_scan();
    pending_stores_queue();
    root_snapshot_take();
    if (phase_is_incremental())
        incremental_queue_initial_pass();
    else if (phase.is_minor)
        dirty_pages_queue_pass(false);
}

/* Returns the deadline of the pause. */
static uint64_t begin_remark(void) {
    phase_set_state(GC_STATE_INCREMENTAL_REMARK);
    return incremental_begin_remark();
}

/* The mark tasks form a chain: break ephemerons, clear weak references, search for finalizers. */
void cycle_begin_weak_processing(void) {
    cycle.reachable_bytes = mark_queue_get_marked_bytes();
    client_end_marking();
    bool needs_snapshot = phase_is_incremental();
    phase_set_state(GC_STATE_WEAK_PROCESSING);
    if (needs_snapshot)
        take_snapshot();
    weak_prepare_clearing();
    ephemerons_queue_breaking();
}

static struct cycle_stats measure_marking(const struct cycle_record *record) {
    const struct mark_totals *totals = &record->totals;
    size_t finalizable_bytes = saturating_sub(totals->bytes, cycle.reachable_bytes);
    size_t late_bytes = marking_mode_is_incremental(record->mode) ? incremental_end(totals) : 0;
    return (struct cycle_stats){
        .is_minor = phase.is_minor,
        .marked_bytes = totals->bytes,
        .floating_bytes = saturating_sub(late_bytes, finalizable_bytes),
        .finalizable_bytes = finalizable_bytes,
        .promoted_bytes = totals->young_bytes,
        .root_bytes = record->roots.stack_bytes + record->roots.global_bytes,
        .work = totals->work,
        .background_work = record->mode == MARKING_STOPPED ? 0 : totals->background_work,
        .collector_cpu_ns =
            totals->assist_time_ns + totals->background_time_ns + record->first_pause_ns,
    };
}

static void end_marking(void) {
    if (phase.verify)
        verify_marking();
    struct cycle_record *record = &cycle.record;
    record->totals = mark_queue_end_cycle();
    record->roots = root_snapshot_end_cycle();
    record->end_heap_bytes = trigger_get_heap_bytes();
    struct cycle_stats stats = measure_marking(record);
    trigger_end_cycle(&stats);
    record->marked_bytes = stats.marked_bytes;
    record->end_heap_bytes = max_size(record->end_heap_bytes, trigger_get_heap_bytes());
    phase.card_marking_enabled = trigger_get_plan()->is_minor;
    trigger_begin_sweep(sweep_begin());
    phase_set_state(GC_STATE_IDLE);
    AO_store(&gc_policy.is_cycle_suspended, false);
    mutators_end_marking();
    /* Finalizers may also own any external memory that has not survived a cycle yet. */
    finalizer_backlog_end_cycle(stats.finalizable_bytes +
                                saturating_sub(external_memory_get_bytes(), stats.external_bytes));
    card_timeout_restart(&stats);
    if (!phase.is_minor) {
        AO_store_release(&cycle.last_full_number, cycle.count);
        AO_store(&cycle.last_full_ns, os_now_ns());
    }
}

/* No mutator is in the barrier or in an assist. So once their buffers are flushed, a drained queue
 * means that no grey object is left. Returns false if marking is incomplete at `deadline_ns`. */
static bool terminate_marking(uint64_t deadline_ns) {
    satb_buffer_flush_all();
    if (!mark_drain_until(deadline_ns))
        return false;
    while (!phase_is_weak_processing()) {
        if (ephemerons_check_fixpoint()) {
            /* verify=1 must not see the unbarriered stores that follow a late snapshot. */
            if (phase_is_incremental() && phase.verify)
                deadline_ns = OS_NO_TIMEOUT;
            cycle_begin_weak_processing();
        }
        if (!mark_drain_until(deadline_ns))
            return false;
    }
    end_marking();
    return true;
}

/* Pauses. Each function from here to cycle_try_start runs under the world lock. */

static bool stop_world_for_roots(void) {
    return world_stop(STOP_ALL) && root_snapshot_prepare();
}

/* Returns the time at which the pause ended. */
static uint64_t resume_world(uint64_t start_ns) {
    world_resume();
    uint64_t end_ns = os_now_ns();
    statistics_record_pause(end_ns - start_ns);
    return end_ns;
}

static void record_cycle_end(void) {
    statistics_record_cycle(&cycle.record);
    size_t garbage_bytes = saturating_sub(cycle.record.end_heap_bytes, trigger_get_heap_bytes());
    if (cycle.record.is_forced || phase.verify || card_timeout_needs_worker() ||
        garbage_bytes > WORKER_GARBAGE_THRESHOLD_BYTES)
        workers_wake(WAKE_ONE);
}

struct start_request {
    uint64_t expected_count;
    bool is_forced;
    bool has_ended; /* a result: the whole cycle ran in the first pause */
};

static bool run_first_pause(uintptr_t argument) {
    struct start_request *request = (struct start_request *)argument;
    if (phase_is_marking() || sweep_count_remaining() || cycle.count != request->expected_count ||
        !policy_allows_cycles() || !(request->is_forced || client_allows_paced_cycle()) ||
        !world_can_stop(STOP_ALL))
        return false;
    uint64_t start_ns = os_now_ns();
    if (!stop_world_for_roots()) {
        resume_world(start_ns);
        return false;
    }
    begin_marking(request->is_forced);
    struct cycle_record *record = &cycle.record;
    record->start_ns = start_ns;
    if (record->mode != MARKING_STOPPED) {
        record->first_pause_ns = resume_world(start_ns) - start_ns;
        return true;
    }
    record->first_pause_ns = os_now_ns() - start_ns;
    if (record->plan.expected_work >= WORKER_WORK_THRESHOLD ||
        !mark_drain_until(os_now_ns() + WORK_SLICE_NS))
        workers_wake(WAKE_ALL);
    request->has_ended = terminate_marking(OS_NO_TIMEOUT);
    record->end_ns = resume_world(start_ns);
    record->last_pause_ns = record->end_ns - start_ns - record->first_pause_ns;
    record_cycle_end();
    return true;
}

struct finish_request {
    bool reads_roots;      /* the caller holds the loader's lock */
    uint64_t cycle_number; /* a result */
};

/* This one may also be called without the lock. */
static bool does_termination_read_roots(void) {
    return phase.verify || phase_load_state() >= GC_STATE_INCREMENTAL_MARK;
}

static bool run_termination_pause(uintptr_t argument) {
    struct finish_request *request = (struct finish_request *)argument;
    request->cycle_number = cycle.count;
    if (!phase_is_marking() || !mark_queue_is_drained() || !policy_allows_termination() ||
        request->reads_roots != does_termination_read_roots())
        return false;
    if (phase_is_incremental() && incremental_try_preclean()) {
        workers_wake(WAKE_ONE);
        return false;
    }
    if ((thread_self->role == ROLE_WORKER && !policy_allows_worker_pauses()) ||
        !world_can_stop(request->reads_roots ? STOP_ALL : STOP_MUTATORS))
        return false;
    uint64_t start_ns = os_now_ns();
    bool is_stopped = request->reads_roots ? stop_world_for_roots() : world_stop(STOP_MUTATORS);
    bool has_ended = is_stopped && terminate_marking(phase_is_incremental()
                                                         ? begin_remark()
                                                         : os_now_ns() + TERMINATION_BUDGET_NS);
    cycle.record.end_ns = resume_world(start_ns);
    cycle.record.last_pause_ns += cycle.record.end_ns - start_ns;
    if (has_ended)
        record_cycle_end();
    else if (is_stopped)
        workers_wake(WAKE_ONE);
    return has_ended;
}

/* The caller holds no lock. If the finalizer thread cannot be created, a worker takes its role. */
static void notify_cycle_end(uint64_t cycle_number) {
    if (!finalizer_thread_notify())
        workers_wake(WAKE_ONE);
    cycle_hook_call(DUSK_CYCLE_ENDED, cycle_number);
}

bool cycle_try_start(enum cycle_cause cause, uint64_t expected_count) {
    struct start_request request = {expected_count, cause == CAUSE_FORCED, false};
    if (!policy_allows_cycles() || !pause_with_locks(true, run_first_pause, (uintptr_t)&request))
        return false;
    enum thread_role old_role = thread_self->role;
    cycle_hook_call(DUSK_CYCLE_BEGAN, expected_count + 1);
    if (request.has_ended)
        notify_cycle_end(expected_count + 1);
    /* A worker that the hook has attached has no entry_stack_pointer, so it takes no more pauses.
     */
    if (thread_self->role == old_role && workers_get_count() &&
        AO_load(&trigger_counters.expected_work) < WORKER_WORK_THRESHOLD &&
        mark_run_slice(WORK_SLICE_NS))
        cycle_try_finish();
    if (cycle_is_marking())
        workers_wake(WAKE_ONE);
    return true;
}

bool cycle_try_finish(void) {
    /* This thread's barrier buffer would otherwise lengthen the pause, or exhaust its budget. */
    if (thread_self->mutator) {
        struct mutator *self = thread_self->mutator;
        dusk_enter_critical_section_(&self->fast);
        satb_buffer_flush(self);
        dusk_leave_critical_section_(&self->fast);
    }
    struct finish_request request = {does_termination_read_roots(), 0};
    if (!cycle_is_marking() || !mark_queue_is_drained_hint() ||
        AO_int_load(&world_lock.state) != LOCK_FREE ||
        !pause_with_locks(request.reads_roots, run_termination_pause, (uintptr_t)&request))
        return false;
    notify_cycle_end(request.cycle_number);
    return true;
}

void cycle_advance(unsigned *backoff_count) {
    if (cycle_is_marking() ? mark_run_slice(WORK_SLICE_NS) || cycle_try_finish()
                           : sweep_run_slice())
        *backoff_count = 0;
    else
        pause_back_off(backoff_count);
}

void cycle_collect_full(void) {
    uint64_t initial_count = cycle_get_count();
    unsigned backoff_count = 0;
    thread_self->is_collecting = true;
    while (AO_load_acquire(&cycle.last_full_number) <= initial_count && policy_allows_cycles() &&
           !pause_has_timed_out(backoff_count)) {
        uint64_t count = cycle_get_count();
        if (count == initial_count)
            AO_store_full(&cycle.is_full_requested, true);
        if (cycle_is_marking() || sweep_count_remaining())
            cycle_advance(&backoff_count);
        else if (AO_load_acquire(&cycle.last_full_number) <= initial_count &&
                 !cycle_try_start(CAUSE_FORCED, count))
            pause_back_off(&backoff_count);
    }
    uint64_t full_number = AO_load(&cycle.last_full_number);
    while (sweep_count_remaining() && cycle_get_count() == full_number)
        cycle_advance(&backoff_count);
    thread_self->is_collecting = false;
}
