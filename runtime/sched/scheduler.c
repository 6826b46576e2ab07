/* Goroutines switch directly to each other. A worker switches to its system stack only for the rare
 * cases: periodic checks, searching for work, sleeping, and pinned goroutines.
 *
 * A goroutine unlocks whatever it waits on before it parks. So it can be woken, queued and chosen
 * by another worker while it is still on its stack. Its `stack_pointer` is 0 until the switch has
 * left that stack, and no worker resumes it before then. Only a worker on its system stack waits
 * for that, and the worker that it waits for is on a path that waits for no other switch, so no
 * cycle can form. That store is a release, and pairs with the acquire in goroutine_is_resumable.
 *
 * All of this happens inside the runtime. So a pause finds each goroutine either saved, with a
 * `stack_pointer`, or running, as its thread's `goroutine_stack`.
 *
 * A goroutine takes its C++ exception state with it. After a dlopen the thread may have state that
 * the worker cannot locate from inside the runtime. The goroutine then parks as PIN_UNDECIDED, and
 * its worker refreshes `exceptions` on the system stack and stores the final `pinned_to`. Until
 * then, a worker that chooses the goroutine puts it back in the global queue. */
#include "runtime/sched/scheduler.h"

#include <dusk/new.h>
#include <dusk/panic.h>
#include <sys/syscall.h>

#include "runtime/sched/local.h"
#include "runtime/sched/monitor/sysmon.h"
#include "runtime/sched/search.h"
#include "runtime/sched/stack/scan.h"
#include "runtime/sched/stack/switch.h"

/* How long an external thread sleeps before it starts sysmon, for the deadlock check. */
constexpr uint64_t SYSMON_START_DELAY_NS = 100 * MILLISECOND;

[[noreturn]] static void run_goroutines(struct machine *machine);

static NOINLINE struct machine *park_thread(struct machine *machine) {
    if (spin_is_profitable(&machine->spin_history)) {
        uint64_t deadline_ns = os_now_ns() + SPIN_TIMEOUT_NS;
        while (AO_int_load(&machine->note) != NOTE_WOKEN && os_now_ns() < deadline_ns &&
               !lock_has_deferred_signal())
            spin_pause(4);
        spin_record_result(&machine->spin_history, AO_int_load(&machine->note) == NOTE_WOKEN);
    }
    if (!machine_wait(machine, os_now_ns() + SYSMON_START_DELAY_NS)) {
        machine_leave(machine);
        sysmon_start();
        machine_enter(machine);
        machine->sleeps_without_deadline = true;
        machine_wait(machine, OS_NO_TIMEOUT);
        machine->sleeps_without_deadline = false;
    }
    sanitizer_acquire(machine->current);
    return machine;
}

static struct sanitizer_stack *get_sanitizer_state(struct machine *machine,
                                                   struct goroutine *goroutine) {
    return goroutine ? &goroutine->stack->sanitizer_state : &machine->sanitizer_state;
}

static NOINLINE void announce_switch(struct machine *machine, struct sanitizer_stack *from) {
    struct goroutine *to = machine->current;
    goroutine_trace_run(to);
    sanitizer_stack_begin_switch(from, get_sanitizer_state(machine, to),
                                 to ? to->stack_range : machine->thread->stack);
}

static NOINLINE void announce_arrival(struct machine *machine) {
    sanitizer_stack_end_switch(get_sanitizer_state(machine, machine->current));
    if (machine->current)
        sanitizer_acquire(machine->current);
}

static NOINLINE void announce_successor(struct goroutine *next) {
    goroutine_trace_run(next);
    sanitizer_acquire(next);
}

static inline void restore_float_modes(const struct machine *machine, uint32_t modes) {
    if (UNLIKELY(machine->float_modes != modes))
        float_modes_set(modes);
}

/* Makes a new goroutine the current one, on this stack. Its copied argument moves out of the union.
 */
static inline void bind_stack(struct machine *machine, struct goroutine *goroutine,
                              struct stack *stack) {
    if (UNLIKELY(goroutine->is_private))
        scan_before_running(goroutine);
    if (goroutine->argument_kind == ARGUMENT_INLINE)
        machine->argument = goroutine->copy;
    goroutine->stack = stack;
    goroutine->deferred = nullptr;
    goroutine->locals = nullptr;
    goroutine->pin_count = goroutine->lock_count = 0;
    goroutine->stack_range = stack->range;
    goroutine->status = GOROUTINE_STARTED;
    machine->current = goroutine;
}

static NOINLINE struct machine *launch_goroutine(struct machine *machine, volatile uintptr_t *save,
                                                 struct sanitizer_stack *from,
                                                 struct goroutine *goroutine) {
    bind_stack(machine, goroutine,
               goroutine->stack_order == stack_default_order
                   ? stack_cache_pop(&machine_get_processor(machine)->stacks)
                   : stack_pool_alloc(goroutine->stack_order));
    machine->thread->goroutine_stack = goroutine->stack_range;
    if (UNLIKELY(from))
        announce_switch(machine, from);
    return switch_launch(save, goroutine->stack_range.high, machine, run_goroutines);
}

static NOINLINE void wait_while_shrinking(const struct goroutine *goroutine) {
    for (unsigned attempt_count = 0; AO_char_load_acquire(&goroutine->is_shrinking);)
        spin_back_off(&attempt_count);
}

static inline bool can_switch_to(const struct goroutine *goroutine) {
    return LIKELY(AO_load_acquire(&goroutine->stack_pointer) &&
                  !AO_ptr_load(&goroutine->pinned_to)) ||
           goroutine->status == GOROUTINE_NEW;
}

/* `from` is NULL unless goroutines_are_observed. */
DUSK_INLINE struct machine *switch_to(struct machine *machine, volatile uintptr_t *save,
                                      struct sanitizer_stack *from, struct goroutine *goroutine) {
    uintptr_t saved = AO_load_acquire(&goroutine->stack_pointer);
    if (!saved)
        return launch_goroutine(machine, save, from, goroutine);
    if (UNLIKELY(goroutine->is_private))
        scan_before_running(goroutine);
    goroutine->stack_pointer = 0;
    if (UNLIKELY(goroutine->is_shrinking))
        wait_while_shrinking(goroutine);
    machine->current = goroutine;
    machine->thread->goroutine_stack = goroutine->stack_range;
    if (UNLIKELY(from))
        announce_switch(machine, from);
    return switch_resume(save, saved, machine);
}

/* `next` may be NULL. */
static NOINLINE struct machine *switch_to_worker(struct machine *machine, volatile uintptr_t *save,
                                                 struct sanitizer_stack *from,
                                                 struct goroutine *next) {
    machine->next_goroutine = next;
    machine->current = nullptr;
    machine->thread->goroutine_stack = (struct range){};
    if (UNLIKELY(from))
        announce_switch(machine, from);
    return switch_resume(save, machine->thread->system_stack_pointer, machine);
}

/* NULL if the worker must switch to its system stack. */
DUSK_INLINE struct goroutine *pop_next_goroutine(struct processor *processor) {
    if (UNLIKELY(!processor || !processor->switches_until_checks || processor->needs_checks))
        return nullptr;
    processor->switches_until_checks--;
    AO_store(&processor->switch_count, processor->switch_count + 1);
    return run_queue_pop(&processor->queue);
}

DUSK_INLINE struct machine *switch_from_current(struct machine *machine, bool is_observed) {
    struct goroutine *self = machine->current;
    struct goroutine *next = nullptr;
    if (UNLIKELY(self->pinned_to))
        machine->pinned_goroutine = self;
    else
        next = pop_next_goroutine(machine_get_processor(machine));
    if (UNLIKELY(next == self)) {
        sanitizer_acquire(self);
        return machine;
    }

    int error = *machine->errno_address;
    uint32_t modes = machine->float_modes = float_modes_get();
    struct sanitizer_stack *from = is_observed ? &self->stack->sanitizer_state : nullptr;
    machine = LIKELY(next && can_switch_to(next))
                  ? switch_to(machine, &self->stack_pointer, from, next)
                  : switch_to_worker(machine, &self->stack_pointer, from, next);
    if (is_observed)
        announce_arrival(machine);
    restore_float_modes(machine, modes);
    *machine->errno_address = error;
    return machine;
}

static NOINLINE struct machine *park_goroutine(struct machine *machine) {
    return switch_from_current(machine, goroutines_are_observed);
}

static NOINLINE struct machine *park_with_exceptions(struct machine *machine) {
    struct exception_snapshot snapshot;
    thread_exceptions_suspend(&machine->exceptions, &snapshot);
    machine = park_goroutine(machine);
    if (machine->exceptions.runtime_count < snapshot.runtime_count) {
        machine_leave(machine);
        thread_exceptions_locate(&machine->exceptions);
        machine = machine_enter(machine);
    }
    thread_exceptions_resume(&machine->exceptions, &snapshot);
    return machine;
}

/* No other goroutine uses a pinned goroutine's thread, so its exception state can stay there. */
static NOINLINE struct machine *park_slow(struct machine *machine) {
    struct goroutine *self = machine->current;
    if (self->status == GOROUTINE_THREAD)
        return park_thread(machine);
    if (!self->pinned_to && thread_exceptions_are_stale(&machine->exceptions))
        AO_ptr_store(&self->pinned_to, PIN_UNDECIDED);
    return self->pinned_to || thread_exceptions_are_empty(&machine->exceptions)
               ? park_goroutine(machine)
               : park_with_exceptions(machine);
}

/* One test covers external threads and goroutines_are_observed too: neither allows the fast path.
 */
struct machine *scheduler_park(struct machine *machine) {
    if (UNLIKELY(!thread_exceptions_allow_fast_switch(&machine->exceptions)))
        return park_slow(machine);
    return switch_from_current(machine, false);
}

/* Runs the current goroutine's function, outside the runtime. */
static inline struct machine *run_current(struct machine *machine, struct argument_copy *copy) {
    struct goroutine *self = machine->current;
    void *argument = self->argument;
    if (self->argument_kind == ARGUMENT_INLINE) {
        *copy = machine->argument;
        argument = copy;
    }
    restore_float_modes(machine, self->float_modes);
    machine_leave(machine);
    self->function(argument);
    if (UNLIKELY(self->deferred))
        fatal("goroutine %lu left the scope of a DUSK_DEFER or a dusk_recover by longjmp",
              self->id);
    if (UNLIKELY(self->locals))
        locals_destroy(self);
    if (UNLIKELY(self->argument_kind == ARGUMENT_BLOCK))
        dusk_root_free(self->argument);
    return machine_enter(machine_find_self());
}

/* The outermost frame of each goroutine's stack. A goroutine that has not started reuses the stack
 * of one that ends, with no switch. */
static void run_goroutines(struct machine *machine) {
    if (UNLIKELY(goroutines_are_observed))
        announce_arrival(machine);
    for (struct argument_copy copy;;) {
        machine = run_current(machine, &copy);
        struct goroutine *self = machine->current;
        struct stack *stack = self->stack;
        struct processor *processor = machine_get_processor(machine);

        goroutine_free(processor ? &processor->goroutines : nullptr, self);
        machine->float_modes = float_modes_get();
        struct goroutine *next = pop_next_goroutine(processor);
        bool is_new = next && next->status == GOROUTINE_NEW;
        if (is_new && next->stack_order == stack->order) {
            bind_stack(machine, next, stack);
            if (UNLIKELY(goroutines_are_observed))
                announce_successor(next);
            continue;
        }
        struct sanitizer_stack *from =
            UNLIKELY(goroutines_are_observed) ? &stack->sanitizer_state : nullptr;
        if (next && !is_new && can_switch_to(next) && stack->order == stack_default_order) {
            stack_cache_push(&processor->stacks, stack);
            switch_to(machine, &machine->discarded_stack_pointer, from, next);
        } else {
            machine->finished_stack = stack;
            switch_to_worker(machine, &machine->discarded_stack_pointer, from, next);
        }
        __builtin_trap();
    }
}

static void free_finished_stack(struct machine *machine) {
    struct processor *processor = machine_get_processor(machine);
    if (processor && machine->finished_stack->order == stack_default_order)
        stack_cache_push(&processor->stacks, machine->finished_stack);
    else
        stack_pool_free(machine->finished_stack);
    machine->finished_stack = nullptr;
}

/* Returns whether the goroutine stays pinned for this wait. If not, it may be running already. */
static bool decide_pin(struct machine *machine, struct goroutine *goroutine) {
    machine_leave(machine);
    bool is_pinned = !thread_exceptions_refresh(&machine->exceptions, true) ||
                     !thread_exceptions_are_empty(&machine->exceptions);
    machine_enter(machine);
    AO_ptr_store_release(&goroutine->pinned_to, is_pinned ? machine : nullptr);
    return is_pinned;
}

/* Returns the worker's pinned goroutine once it is resumed, or NULL if it is not pinned after all.
 */
static struct goroutine *wait_for_pinned(struct machine *machine) {
    struct goroutine *goroutine = machine->pinned_goroutine;
    idle_hand_off(machine);
    bool is_pinned = goroutine->pinned_to != PIN_UNDECIDED || decide_pin(machine, goroutine);
    if (is_pinned) {
        idle_wait_for_processor(machine);
        AO_ptr_store(&goroutine->pinned_to, goroutine_needs_pin(goroutine) ? machine : nullptr);
    }
    AO_ptr_store(&machine->pinned_goroutine, nullptr);
    return is_pinned ? goroutine : nullptr;
}

/* Returns a resumable goroutine, and the worker has a processor. */
static struct goroutine *choose_goroutine(struct machine *machine) {
    struct goroutine *goroutine = machine->pinned_goroutine ? wait_for_pinned(machine) : nullptr;
    if (goroutine)
        return goroutine;
    for (goroutine = machine->next_goroutine;; goroutine = nullptr) {
        goroutine = goroutine ? goroutine : search_goroutine(machine);
        for (unsigned attempt_count = 0; !goroutine_is_resumable(goroutine);)
            spin_back_off(&attempt_count);
        struct machine *pinned_to = AO_ptr_load_acquire(&goroutine->pinned_to);
        if (!pinned_to)
            return goroutine;
        if (pinned_to == PIN_UNDECIDED) {
            global_queue_push(goroutine);
            machine_leave(machine);
            OS_SYSCALL(SYS_sched_yield);
            machine_enter(machine);
        } else {
            idle_transfer_processor(machine, pinned_to);
        }
    }
}

void scheduler_run_worker(struct machine *machine) {
    machine->float_modes = float_modes_get();
    for (;;) {
        struct goroutine *next = choose_goroutine(machine);
        switch_to(machine, &machine->thread->system_stack_pointer,
                  goroutines_are_observed ? &machine->sanitizer_state : nullptr, next);
        if (UNLIKELY(goroutines_are_observed))
            announce_arrival(machine);
        if (machine->finished_stack)
            free_finished_stack(machine);
    }
}
