/* The registry: the collector's record of each thread in the process.
 *
 * A thread gets its record when a wrapper starts it, at its first call to dusk or to an interposed
 * function, or when a pause discovers it (discovery.h). The record lasts until the kernel no longer
 * knows the thread, so it also covers the destructors that run as the thread exits. */
#pragma once

#include <sys/types.h>

#include "base/arch/context.h"
#include "base/fork.h"

/* handshake.h has the transitions. */
enum thread_state : unsigned {
    THREAD_RUNNING,
    THREAD_REQUESTED, /* the stop signal is pending or deferred, and the stopper waits */
    THREAD_STOPPED,   /* in the stop signal's handler */
    THREAD_BLOCKED,   /* in a blocking region */
    THREAD_HELD,      /* in a blocking region, which it may not leave */
    THREAD_OVERDUE,   /* REQUESTED, but the pause timed out */
    THREAD_STANDBY,   /* was OVERDUE, and waits in the handler for the retry */
};

/* Pauses stop the roles before ROLE_DETACHED. */
enum thread_role {
    ROLE_DISCOVERED, /* has never called dusk */
    ROLE_REGISTERED,
    ROLE_DETACHED, /* has declared that it holds no roots */
    ROLE_WORKER,   /* dusk's own, and holds no roots */
    ROLE_STARTING, /* will register, and so wait for a pause, before it runs the program's code */
    ROLE_EXEMPT,   /* runs none of the program's code: a kernel worker, or a thread that exited */
};

struct thread {
    struct thread *next; /* immutable: the list only grows, at its head */

    volatile unsigned state;                 /* an enum thread_state; changed by compare-and-swap */
    volatile unsigned uses_fallback_signal;  /* atomic, as are the next two; see stop_signal.h */
    volatile unsigned has_stale_stop_signal; /* STOP_SIGNAL may be pending behind its mask */
    volatile unsigned untagged_signal_count; /* fallback signals in flight that carry no tag */

    /* Under world_lock. The thread's own handler also writes `role`, in thread_claim. */
    struct mutator *mutator;
    pid_t id; /* 0 in a free record */
    enum thread_role role;
    struct thread *next_free;
    struct thread *next_by_id, *next_by_control_block; /* hash chains of discovery.c */
    bool was_on_standby;                               /* as the current pause began */
    uint64_t signal_time_ns, resend_interval_ns;       /* while REQUESTED or OVERDUE */
    AO_t overdue_time_ns; /* when it became OVERDUE; its handler reads it */

    /* Written by the thread, or by the stopper while the thread is STOPPED or HELD. */
    bool is_attached;
    bool is_main;
    uintptr_t control_block;         /* pthread_self(), or 0 for a thread from a raw clone */
    struct thread *const *self_slot; /* the address of its thread_self */
    struct range stack;              /* empty until known; the main thread's grows */
    struct range signal_stack;       /* as of the last signal */
    struct range nested_stacks;      /* spans the other stacks that are arrays on its own */
    void *fake_stack;                /* AddressSanitizer's */
    const void *signal_context;      /* while STOPPED or STANDBY */
    uintptr_t blocked_stack_pointer; /* while BLOCKED or HELD */
    uintptr_t entry_stack_pointer;   /* see thread_enter_collector */
    AO_t switched_stack_pointer;     /* where dusk_switch_stack left its own stack, or 0 */
    void *const *client_stack_top;   /* where a libgc client keeps its current stack's top */

    /* Under world_lock: what stack_prepare found. Each is empty unless the thread is on it. */
    struct range fiber_stack;       /* a registered stack */
    struct range client_stack;      /* the used part of the stack under *client_stack_top */
    struct range foreign_stack;     /* contains the used part of an unregistered stack */
    struct range interrupted_stack; /* the same, where a handler on a signal stack interrupted it */

    /* The scheduler's. Written by the thread, in a critical section. */
    struct range goroutine_stack;   /* of the goroutine that the thread runs, if any */
    uintptr_t system_stack_pointer; /* where the thread left its own stack for that one */
    volatile bool is_collecting;    /* waits for a whole cycle, so the scheduler may take its P */

    /* Held for each unit of work that changes the collector's shared structures. */
    struct lock work_lock;
} CACHE_ALIGNED;

/* The registry's calls to the layers above it. */
struct thread_hooks {
    /* Clears thread->mutator, which is not null. Called under world_lock. */
    void (*detach_mutator)(struct thread *thread);

    /* thread_count_attached() has reached 0. Called with no lock held. */
    void (*on_last_thread_exit)(void);
};

/* Guards the records and the state of the cycle, and is held throughout a pause. It is unranked, so
 * a thread that waits for it can be stopped. A thread registers before it takes the lock: otherwise
 * a signal handler that calls an interposed function would register, and deadlock on it. */
extern struct lock world_lock;

extern struct thread *thread_records;
extern THREAD_LOCAL struct thread *thread_self;

#define FOR_EACH_THREAD(thread)                                                  \
    for (struct thread *thread = AO_ptr_load_acquire(&thread_records); (thread); \
         (thread) = (thread)->next)                                              \
        if ((thread)->id)

/* Call it once, before any thread has a mutator. */
void thread_set_hooks(const struct thread_hooks *hooks);

/* Gives the calling thread a record and `role`, unless it is a worker, which keeps its role. Only
 * ROLE_WORKER may call malloc. Returns null if out of memory. */
struct thread *thread_register(enum thread_role role);

/* Registers the calling thread, and finds its stack. A worker stops being one, since only a thread
 * that pauses stop may hold roots. The caller holds no ranked lock. */
struct thread *thread_attach(void);

/* For a thread that is about to run code of the program's, or has just done so. Under
 * ThreadSanitizer it attaches the thread, whose exit then reports its end. */
void thread_note_running(void);

/* Removes the calling worker's record. A worker that exits without this call has it made. */
void thread_unregister(void);

/* The calling thread, whose thread_self is null, adopts `thread`. Async-signal-safe. */
void thread_claim(struct thread *thread);

/* False in a child of vfork, _Fork or clone, whose records are its parent's. Async-signal-safe. */
bool thread_is_in_owner_process(void);

/* Attached threads that have not begun to exit. */
size_t thread_count_attached(void);

/* Linear in the number of records. Async-signal-safe, and uses no thread-local. */
struct thread *thread_find(pid_t id);

typedef uintptr_t collector_function(uintptr_t first, uintptr_t second);

/* For thread_enter_collector only. */
uintptr_t thread_call_entered(uintptr_t first, uintptr_t second, uintptr_t stack_pointer,
                              void *function);

/* The entry to each slow path that may take a pause, or wait for one. It attaches the thread, saves
 * its registers on the stack, sets entry_stack_pointer and returns function(first, second). The
 * thread's roots are then read from that address up, so `function` and its callees must not hold
 * the only pointer to an object across a pause or a wait. */
static inline uintptr_t thread_enter_collector(uintptr_t first, uintptr_t second,
                                               collector_function *function) {
    return context_call_with(first, second, thread_call_entered, (void *)function);
}

/* Sets entry_stack_pointer again, after a callback that may have entered the collector itself or
 * moved the goroutine to another thread. */
static inline void thread_restore_entry(uintptr_t entry_stack_pointer) {
    struct thread *self = LIKELY(thread_self) ? thread_self : thread_attach();
    self->entry_stack_pointer = entry_stack_pointer;
}

/* The caller of the rest holds world_lock. */

/* Returns a ROLE_DISCOVERED record, or null if out of memory. */
[[nodiscard]] struct thread *thread_add(pid_t id);
void thread_remove(struct thread *thread);

/* Makes the record as thread_add does, for a new thread that has the id of a dead one. */
void thread_reset(struct thread *thread);

/* Does nothing if the thread has no mutator. */
void thread_detach_mutator(struct thread *thread);

/* Acquires or releases every work_lock. */
void thread_hold_work_locks(bool should_acquire);

/* In a child process: removes every record but the caller's. */
void thread_reset_after_fork(void);
