#include "runtime/sched/machine.h"

#include <pthread.h>

#include "base/metadata.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/stop_the_world.h"
#include "runtime/sched/local.h"

struct machine *machines;
THREAD_LOCAL struct machine *thread_machine;

volatile unsigned runtime_gate CACHE_ALIGNED;
const struct gate_hooks *gate_hooks;

static volatile unsigned lock CACHE_ALIGNED;
static struct machine *free_machines; /* under the lock */
static pthread_key_t exit_key;

/* A late machine_wake may still write the note, so the memory is only reused as a machine. */
static void detach_at_thread_exit(void *record) {
    struct machine *machine = record;
    /* glibc may pass on a key that the last thread on this stack set after its destructors. */
    if (machine != thread_machine)
        return;
    locals_destroy(&machine->thread_goroutine);
    machine_enter(machine);
    thread_machine = nullptr;
    spin_lock(&lock);
    machine->kind = MACHINE_FREE;
    machine->next_free = free_machines;
    free_machines = machine;
    spin_unlock(&lock);
    lock_leave_rank(RANK_RUNTIME);
}

static void create_exit_key(void) {
    if (pthread_key_create(&exit_key, detach_at_thread_exit) != 0)
        fatal("the scheduler needs one pthread key, and pthread_key_create fails; delete a key of "
              "the program");
}

static struct machine *allocate_machine(void) {
    lock_enter_rank(RANK_RUNTIME);
    spin_lock(&lock);
    struct machine *machine = free_machines;
    if (machine) {
        free_machines = machine->next_free;
    } else {
        machine = metadata_alloc(sizeof *machine);
        if (!machine)
            fatal("out of memory for the scheduler's record of a thread");
        machine->next = machines;
        /* Release: pairs with FOR_EACH_MACHINE. */
        AO_ptr_store_release(&machines, machine);
    }
    spin_unlock(&lock);
    lock_leave_rank(RANK_RUNTIME);
    return machine;
}

struct machine *machine_attach(enum machine_kind kind) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct thread *thread = kind == MACHINE_SYSMON ? thread_register(ROLE_WORKER) : thread_attach();
    struct machine *machine = allocate_machine();
    machine->thread_goroutine = (struct goroutine){.status = GOROUTINE_THREAD};
    machine->current = kind == MACHINE_WORKER ? nullptr : &machine->thread_goroutine;
    machine->locks = &thread_locks;
    machine->thread = thread;
    thread_exceptions_init(&machine->exceptions);
    machine->errno_address = &errno;
    machine->id = os_get_thread_id();
    machine->random_state = os_now_ns() * (uint64_t)machine->id;
    /* Full: either a forking thread sees this machine, or machine_enter sees the closed gate. */
    (void)AO_swap_full(&machine->kind, kind);
    thread_machine = machine;
    if (kind == MACHINE_EXTERNAL) {
        pthread_once(&once, create_exit_key);
        PRESERVE_ERRNO(pthread_setspecific(exit_key, machine));
    }
    return machine;
}

/* `locks` is in the thread's TLS. The lock excludes its exit, but for a thread that attached in its
 * last key destructor and so never detaches. */
bool machine_is_inside(const struct machine *machine) {
    lock_enter_rank(RANK_RUNTIME);
    spin_lock(&lock);
    unsigned kind = AO_int_load_acquire(&machine->kind);
    bool is_inside = kind != MACHINE_FREE &&
                     (kind != MACHINE_EXTERNAL || os_signal_thread(machine->id, 0)) &&
                     AO_int_load_acquire(&machine->locks->held_ranks) & 1U << RANK_RUNTIME;
    spin_unlock(&lock);
    lock_leave_rank(RANK_RUNTIME);
    return is_inside;
}

void machines_reset_after_fork(void) {
    lock = 0;
    free_machines = nullptr;
    FOR_EACH_MACHINE(machine) {
        if (machine != thread_machine) {
            machine->kind = MACHINE_FREE;
            machine->current = nullptr;
        }
    }
    if (thread_machine)
        thread_machine->id = os_get_thread_id();
}

/* A preempted worker passes the gate: it touches only state that a child discards, and it may hold
 * a lock that the fork needs. */
struct machine *machine_enter_slow(struct machine *machine, unsigned obstacles) {
    do {
        if (obstacles & low_bit_mask(RANK_COUNT))
            fatal("a signal handler called dusk's runtime, which is not async-signal-safe");
        if (machine->is_preempted || machine->locks->is_forking)
            break;
        machine_leave(machine);
        unsigned state = AO_int_load_acquire(&runtime_gate);
        if (state == GATE_CLOSED)
            os_futex_wait(&runtime_gate, GATE_CLOSED, OS_NO_TIMEOUT);
        else if (state == GATE_NEEDS_RESTART)
            gate_hooks->restart_scheduler();
        else if (state == GATE_INCONSISTENT)
            fatal("a signal handler interrupted dusk and called fork, so the child cannot use "
                  "goroutines, channels or locks; call exec, or fork outside the handler");
    } while (!machine_try_enter(machine, &obstacles));
    return machine;
}

struct processor *machine_cancel_retake(struct machine *machine) {
    for (;;) {
        uintptr_t processor = AO_load(&machine->processor);
        if (!(processor & PROCESSOR_RETAKE_PENDING))
            return (struct processor *)processor;
        AO_compare_and_swap_full(&machine->processor, processor,
                                 processor - PROCESSOR_RETAKE_PENDING);
    }
}

struct sleep_call {
    void (*sleep)(void *argument, uint64_t deadline_ns);
    void *argument;
    uint64_t deadline_ns;
};

static uintptr_t sleep_in_region(uintptr_t argument, uintptr_t, uintptr_t stack_pointer) {
    const struct sleep_call *sleep_call = (const struct sleep_call *)argument;
    /* A signal may have brought the thread here from a region, or from its entry sequence. */
    uintptr_t blocked_stack_pointer = thread_self->blocked_stack_pointer;
    bool entered = blocking_region_enter(stack_pointer);
    sleep_call->sleep(sleep_call->argument, sleep_call->deadline_ns);
    if (entered) {
        blocking_region_leave();
        thread_self->blocked_stack_pointer = blocked_stack_pointer;
    }
    return 0;
}

bool machine_wait_in(struct machine *machine, uint64_t deadline_ns,
                     void (*sleep)(void *argument, uint64_t deadline_ns), void *argument) {
    struct sleep_call sleep_call = {sleep, argument, deadline_ns};
    AO_store(&machine->sleep_count, machine->sleep_count + 1);
    if (AO_int_compare_and_swap_full(&machine->note, NOTE_CLEAR, NOTE_SLEEPING)) {
        machine_leave(machine);
        context_call((uintptr_t)&sleep_call, 0, sleep_in_region);
        machine_enter(machine);
    }
    /* Acquires the waker's writes. */
    return AO_swap_full(&machine->note, NOTE_CLEAR) == NOTE_WOKEN;
}

static void sleep_on_note(void *argument, uint64_t deadline_ns) {
    struct machine *machine = argument;
    while (AO_int_load(&machine->note) == NOTE_SLEEPING) {
        uint64_t timeout_ns =
            deadline_ns == OS_NO_TIMEOUT ? OS_NO_TIMEOUT : saturating_sub(deadline_ns, os_now_ns());
        if (!timeout_ns)
            return;
        os_futex_wait(&machine->note, NOTE_SLEEPING, timeout_ns);
    }
}

bool machine_wait(struct machine *machine, uint64_t deadline_ns) {
    return machine_wait_in(machine, deadline_ns, sleep_on_note, machine);
}

void machine_wake(struct machine *machine) {
    if (AO_swap_full(&machine->note, NOTE_WOKEN) == NOTE_SLEEPING)
        os_futex_wake(&machine->note, 1);
}
