#include "gc/threads/thread.h"

#include <pthread.h>

#include "base/interpose.h"
#include "base/metadata.h"
#include "base/os.h"
#include "base/sanitizers.h"
#include "gc/threads/signals/signal_numbers.h"
#include "gc/threads/stack_bounds.h"
#include "gc/threads/thread_sanitizer.h"

/* Records that each registration tests for a dead thread. */
static constexpr int DEAD_THREAD_PROBE_COUNT = 2;

struct lock world_lock;
struct thread *thread_records;
THREAD_LOCAL struct thread *thread_self;

static const struct thread_hooks *upper_hooks; /* written once */
static struct thread *free_records;            /* under world_lock */
static AO_t attached_count;
static pid_t owner_process_id; /* written while the process has one thread */
static pthread_key_t exit_key; /* written once */

static void set_owner_process(void) {
    owner_process_id = getpid();
}

EARLY_CONSTRUCTOR static void follow_forks(void) {
    set_owner_process();
    if (pthread_atfork(nullptr, nullptr, set_owner_process) != 0)
        fatal("out of memory in pthread_atfork");
}

bool thread_is_in_owner_process(void) {
    return !owner_process_id || owner_process_id == getpid();
}

void thread_set_hooks(const struct thread_hooks *hooks) {
    AO_ptr_store_release(&upper_hooks, hooks);
}

struct thread *thread_find(pid_t id) {
    struct thread *thread = AO_ptr_load_acquire(&thread_records);
    while (thread && thread->id != id)
        thread = thread->next;
    return thread;
}

struct thread *thread_add(pid_t id) {
    struct thread *thread = free_records;
    if (thread) {
        free_records = thread->next_free;
    } else {
        thread = metadata_alloc_with_reserve(sizeof *thread);
        if (!thread)
            return nullptr;
        thread->next = thread_records;
        /* Release: a signal handler may walk the list. Pairs with thread_find. */
        AO_ptr_store_release(&thread_records, thread);
    }
    thread->id = id;
    return thread;
}

void thread_detach_mutator(struct thread *thread) {
    if (thread->mutator)
        upper_hooks->detach_mutator(thread);
}

/* Field by field, since a signal handler may be reading `next` and `id`. */
void thread_reset(struct thread *thread) {
    thread_detach_mutator(thread);
    thread->state = THREAD_RUNNING;
    thread->uses_fallback_signal = thread->has_stale_stop_signal = false;
    thread->untagged_signal_count = 0;
    thread->role = ROLE_DISCOVERED;
    thread->is_attached = thread->is_main = thread->is_collecting = false;
    thread->control_block = thread->switched_stack_pointer = 0;
    thread->self_slot = nullptr;
    thread->client_stack_top = thread->fake_stack = nullptr;
    thread->stack = thread->signal_stack = (struct range){};
    thread->nested_stacks = thread->goroutine_stack = (struct range){};
}

void thread_remove(struct thread *thread) {
    thread->id = 0;
    thread_reset(thread);
    thread->next_free = free_records;
    free_records = thread;
}

/* Pauses remove the records of dead threads too, but a program may never have a pause. */
static void remove_some_dead_threads(void) {
    static struct thread *cursor; /* under world_lock */
    for (int probe_count = 0, pass_count = 0;
         probe_count < DEAD_THREAD_PROBE_COUNT && pass_count < 2 && thread_records;) {
        pass_count += !cursor;
        cursor = cursor ? cursor : thread_records;
        probe_count += cursor->id != 0;
        if (cursor->id && !os_signal_thread(cursor->id, 0))
            thread_remove(cursor);
        cursor = cursor->next;
    }
}

/* The record may be that of a dead thread that had the same id. A handler cannot detach that
 * thread's mutator, so the stopper does: it finds a mutator on a thread that is not attached. */
void thread_claim(struct thread *thread) {
    thread->role = ROLE_DISCOVERED;
    thread->is_attached = thread->is_main = false;
    thread->control_block = (uintptr_t)pthread_self();
    thread->self_slot = &thread_self;
    thread->stack = thread->nested_stacks = thread->goroutine_stack = (struct range){};
    thread->switched_stack_pointer = 0;
    thread->client_stack_top = thread->fake_stack = nullptr;
    thread_self = thread;
}

static void on_thread_exit(void *record) {
    /* glibc may pass on a key that the last thread on this stack set after its destructors. */
    struct thread *self = thread_self;
    if (self != record)
        return;
    if (self->role == ROLE_WORKER) {
        thread_unregister();
        return;
    }
    if (!self->is_attached)
        return;
    if (self->mutator || self->role == ROLE_DETACHED) {
        lock_acquire_unranked(&world_lock);
        thread_detach_mutator(self);
        self->role = self->role == ROLE_DETACHED ? ROLE_DISCOVERED : self->role;
        lock_release_unranked(&world_lock);
    }
    thread_sanitizer_note_end();
    /* dusk's threads must not keep the process alive after the program's have exited. */
    if (AO_fetch_and_sub1_full(&attached_count) == 1 && AO_ptr_load_acquire(&upper_hooks))
        upper_hooks->on_last_thread_exit();
}

static void create_exit_key(void) {
    int error = pthread_key_create(&exit_key, on_thread_exit);
    if (error)
        fatal("the collector needs one pthread key, and pthread_key_create failed: %s",
              libc_describe_error(error));
}

static bool request_exit_callback(struct thread *self) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    return PRESERVE_ERRNO(pthread_setspecific(exit_key, self)) == 0;
}

static struct thread *claim_record(void) {
    remove_some_dead_threads();
    pid_t id = os_get_thread_id();
    struct thread *thread = thread_find(id);
    if (!thread)
        thread = thread_add(id);
    if (!thread)
        return nullptr;
    /* This thread is in no region, so a dead one with the same id left that state. */
    AO_int_compare_and_swap_full(&thread->state, THREAD_BLOCKED, THREAD_RUNNING);
    thread_claim(thread);
    return thread;
}

struct thread *thread_register(enum thread_role role) {
    if (thread_self && (thread_self->role == role || thread_self->role == ROLE_WORKER))
        return thread_self;
    if (role < ROLE_DETACHED && sanitizer_has_tsan())
        os_mask_signals(SIG_UNBLOCK, OS_SIGNAL_BIT(STOP_SIGNAL));
    /* A handler that called an interposed function would deadlock on world_lock. */
    uint64_t mask = os_mask_signals(SIG_BLOCK, PROGRAM_SIGNALS);
    lock_acquire_unranked(&world_lock);
    struct thread *self = thread_self ? thread_self : claim_record();
    if (self) {
        if (!self->is_attached)
            thread_detach_mutator(self);
        self->role = role;
        bool is_stop_signal_usable =
            !(mask & OS_SIGNAL_BIT(STOP_SIGNAL)) && (interpose_is_active() || sanitizer_has_tsan());
        AO_int_store(&self->uses_fallback_signal, !is_stop_signal_usable);
        if (self->id == getpid() && stack_is_on_main((uintptr_t)__builtin_frame_address(0))) {
            self->is_main = true;
            self->stack = stack_get_main();
        }
        /* The caller may be a handler, which had no record to note its signal stack in. */
        self->signal_stack = stack_query_signal_stack();
    }
    lock_release_unranked(&world_lock);
    os_mask_signals(SIG_SETMASK, mask);
    if (self && role == ROLE_WORKER)
        request_exit_callback(self);
    return self;
}

void thread_unregister(void) {
    lock_acquire_unranked(&world_lock);
    struct thread *self = thread_self;
    thread_self = nullptr;
    thread_remove(self);
    lock_release_unranked(&world_lock);
}

/* A thread that has the process's id is not the main thread if another thread forked it. */
static void find_own_stack(struct thread *self) {
    self->fake_stack = stack_get_fake();
    struct range stack;
    if (self->is_main || !stack_query_libc(&stack))
        return;
    bool is_main = self->id == getpid() && stack_is_on_main(stack.high - 1);
    stack = is_main ? stack_get_main() : stack;
    lock_enter_rank(RANK_GC_WORK);
    self->is_main = is_main;
    self->stack = stack;
    lock_leave_rank(RANK_GC_WORK);
}

struct thread *thread_attach(void) {
    if (thread_self && thread_self->role == ROLE_WORKER)
        thread_unregister();
    struct thread *self = thread_register(ROLE_REGISTERED);
    if (!self)
        fatal("out of memory for the collector's record of thread %d", os_get_thread_id());
    thread_sanitizer_note_resumption();
    if (!self->is_attached) {
        self->is_attached = true;
        find_own_stack(self);
        if (request_exit_callback(self))
            AO_fetch_and_add1_full(&attached_count);
    }
    return self;
}

void thread_note_running(void) {
    if (thread_sanitizer_note_start())
        thread_attach();
}

uintptr_t thread_call_entered(uintptr_t first, uintptr_t second, uintptr_t stack_pointer,
                              void *function) {
    thread_restore_entry(stack_pointer);
    return ((collector_function *)function)(first, second);
}

size_t thread_count_attached(void) {
    return AO_load_acquire(&attached_count);
}

void thread_hold_work_locks(bool should_acquire) {
    for (struct thread *thread = thread_records; thread; thread = thread->next)
        fork_hold_lock(&thread->work_lock, should_acquire ? FORK_PREPARE : FORK_PARENT);
}

void thread_reset_after_fork(void) {
    struct thread *self = thread_self;
    FOR_EACH_THREAD(thread) {
        if (thread != self)
            thread_remove(thread);
    }
    attached_count = self && self->is_attached;
    if (!self)
        return;
    self->id = os_get_thread_id();
    /* A child has no pending signal. */
    self->untagged_signal_count = self->has_stale_stop_signal = 0;
    AO_int_compare_and_swap_full(&self->state, THREAD_OVERDUE, THREAD_RUNNING);
}
