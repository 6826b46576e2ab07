/* Machines: Go's Ms. Each thread that calls the runtime has one. The scheduler's own threads are
 * workers, which run goroutines. Any other thread is external, and its current goroutine is its
 * `thread_goroutine`.
 *
 * A thread is inside the runtime while it holds RANK_RUNTIME. There no pause stops it, it is not
 * preempted, its processor is not retaken, and no other thread forks. Every stack switch happens
 * inside, so a call may enter on one machine and leave on another. The machine is therefore passed
 * as an argument, and a function that may wait accesses thread-locals only through it. */
#pragma once

#include "gc/threads/thread.h"
#include "runtime/sched/processor.h"
#include "runtime/sched/unwind/exception_state.h"

enum machine_kind {
    MACHINE_FREE,
    MACHINE_EXTERNAL,
    MACHINE_WORKER,
    MACHINE_SYSMON,
    MACHINE_SPAWNER
};

enum note { NOTE_CLEAR, NOTE_SLEEPING, NOTE_WOKEN };

/* A bit in `processor`. See preempt.c. */
constexpr uintptr_t PROCESSOR_RETAKE_PENDING = 1;

/* Only the machine's thread writes a field that names no owner.
 * NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): other threads write the second part. */
struct machine {
    struct goroutine *current;  /* NULL while a worker is on its system stack */
    AO_t processor;             /* sysmon writes it too: see preempt.c */
    struct thread_locks *locks; /* its thread's, as are the next two */
    struct thread *thread;
    int *errno_address;
    uint32_t float_modes; /* in force at the last switch */
    struct thread_exceptions exceptions;
    uint64_t random_state;
    uintptr_t discarded_stack_pointer; /* of a goroutine that has ended */
    struct argument_copy argument;     /* of a goroutine that is about to start */

    /* What a goroutine passes to the worker's system stack. */
    struct goroutine *next_goroutine;   /* run this one */
    struct goroutine *pinned_goroutine; /* run no other */
    struct stack *finished_stack;       /* free this */

    bool is_spinning;
    struct spin_history spin_history;

    /* See search.c. The first is 0 once the stolen work is done. */
    uint64_t steal_break_even_ns;
    uint64_t steal_delay_ns;

    struct sanitizer_stack sanitizer_state;

    volatile unsigned note CACHE_ALIGNED;  /* an enum note: see machine_wait */
    AO_t sleep_count;                      /* for the deadlock check, as is the next */
    volatile bool sleeps_without_deadline; /* only on an external thread */

    /* Under the lock of idle.c. */
    struct machine *next_waiting;
    struct processor *next_processor; /* from the caller of machine_wake */
    bool next_processor_is_for_spinning;

    /* See preempt.c. */
    AO_t preempt_switch_count; /* sysmon's */
    volatile bool has_deferred_preemption;
    volatile bool is_preempted;
    int timer; /* -1 if the OS refused */

    struct machine *next;      /* constant: the list only grows, at its head */
    struct machine *next_free; /* under the lock of machine.c */
    volatile unsigned kind;    /* an enum machine_kind */
    pid_t id;

    struct goroutine thread_goroutine;
};

extern struct machine *machines;

#define FOR_EACH_MACHINE(machine)                                             \
    for (struct machine *machine = AO_ptr_load_acquire(&machines); (machine); \
         (machine) = (machine)->next)

extern THREAD_LOCAL struct machine *thread_machine;

/* Gives the calling thread a machine. Aborts if it is out of memory. */
struct machine *machine_attach(enum machine_kind kind);

/* Whether the machine's thread is inside the runtime. The caller is outside. */
bool machine_is_inside(const struct machine *machine);

/* In a child process: frees every machine but the caller's. */
void machines_reset_after_fork(void);

/* NULL if the thread has none. */
static inline struct machine *machine_find_self(void) {
    struct machine *machine = nullptr;
    DUSK_LOAD_TLS_(thread_machine, machine);
    return machine;
}

static inline struct machine *machine_get_self(void) {
    struct machine *machine = machine_find_self();
    return LIKELY(machine) ? machine : machine_attach(MACHINE_EXTERNAL);
}

/* The gate controls entry to the runtime around a fork. See fork.c, which alone writes it. Its bits
 * are above those of `held_ranks`, so that one instruction tests both. */
enum gate_state {
    GATE_OPEN,
    GATE_CLOSED = 1 << RANK_COUNT, /* another thread is forking */
    GATE_NEEDS_RESTART =
        2 << RANK_COUNT, /* in a child process, until the scheduler has its threads */
    GATE_INCONSISTENT =
        3 << RANK_COUNT, /* in the child of a signal handler that interrupted dusk */
};

extern volatile unsigned runtime_gate HIDDEN_SYMBOL;

struct gate_hooks {
    /* Leaves GATE_NEEDS_RESTART. It is called outside the runtime. */
    void (*restart_scheduler)(void);
};

extern const struct gate_hooks *gate_hooks;

/* Enters the runtime, and returns whether the caller may stay. If not it must call
 * machine_enter_slow with *obstacles. The store precedes the load of the gate: see fork.c. */
static inline bool machine_try_enter(struct machine *machine, unsigned *obstacles) {
    struct thread_locks *locks = machine->locks;
    unsigned previous_ranks = locks->held_ranks;
    locks->held_ranks = 1U << RANK_RUNTIME;
    AO_compiler_barrier();
    *obstacles = previous_ranks | *(const unsigned *)&runtime_gate;
    return !*obstacles;
}

[[gnu::cold, gnu::returns_nonnull]] struct machine *machine_enter_slow(struct machine *machine,
                                                                       unsigned obstacles);

/* lock_enter_rank, through the machine. */
static inline struct machine *machine_enter(struct machine *machine) {
    unsigned obstacles = 0;
    return LIKELY(machine_try_enter(machine, &obstacles)) ? machine
                                                          : machine_enter_slow(machine, obstacles);
}

/* Returns false if a signal was deferred, and then the caller must still call machine_leave. */
static inline bool machine_try_leave(struct machine *machine) {
    struct thread_locks *locks = machine->locks;
    /* Release: the processor is as this left it. Pairs with retake_processor in preempt.c. */
    AO_int_store_release(&locks->held_ranks, 0);
    return !locks->deferred_signal;
}

static inline void machine_leave(struct machine *machine) {
    if (UNLIKELY(!machine_try_leave(machine)))
        lock_raise_deferred_signal();
}

static inline struct machine *runtime_enter(void) {
    return machine_enter(machine_get_self());
}

/* For a call that polls a timer's result without entering: in a child process it starts the
 * threads that fire inherited timers. */
static inline void runtime_poll_gate(void) {
    if (UNLIKELY(runtime_gate))
        machine_leave(runtime_enter());
}

/* For a long-running loop inside the runtime: lets a pending pause or preemption happen. */
static inline void machine_poll_safepoint(struct machine *machine) {
    if (UNLIKELY(machine->locks->deferred_signal)) {
        machine_leave(machine);
        machine_enter(machine);
    }
}

struct processor *machine_cancel_retake(struct machine *machine);

/* The caller is inside the runtime, and the result is valid until it leaves, polls or parks. NULL
 * for an external thread, and for a worker whose processor was retaken while it blocked. */
static inline struct processor *machine_get_processor(struct machine *machine) {
    uintptr_t processor = AO_load(&machine->processor);
    if (UNLIKELY(processor & PROCESSOR_RETAKE_PENDING))
        return machine_cancel_retake(machine);
    return (struct processor *)processor;
}

static inline bool machine_is_worker(const struct machine *machine) {
    return machine->kind == MACHINE_WORKER;
}

/* From 0 to limit - 1. */
static inline uint32_t machine_next_random(struct machine *machine, uint32_t limit) {
    machine->random_state = machine->random_state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(((machine->random_state >> 32) * limit) >> 32);
}

/* The note is a binary semaphore. Each machine_wake ends one machine_wait, also if it comes first.
 * Waiting returns false at the deadline. It sleeps outside the runtime, in a blocking region. */
bool machine_wait(struct machine *machine, uint64_t deadline_ns);
void machine_wake(struct machine *machine);

/* The same wait, but in `sleep`, which may return early and is then not called again. The waker
 * must also interrupt it. */
bool machine_wait_in(struct machine *machine, uint64_t deadline_ns,
                     void (*sleep)(void *argument, uint64_t deadline_ns), void *argument);
